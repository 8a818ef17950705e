import os
import subprocess
import sys
import textwrap

import pytest
from hypothesis import HealthCheck, settings

import clary
from support import ROOT

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "long", parent=settings.get_profile("quick"), derandomize=False, max_examples=50_000
)
settings.load_profile("quick")

os.environ.setdefault("CLARY_VERIFY_IR", "1")  # Here, since some tests compile as they are collected.


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests leave the user's cache alone. It is off unless they turn it on: an entry costs PoCL a compile."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLARY_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("CLARY_CACHE_SIZE", "0")
        for name in ("CLARY_COMPILER", "CLARY_DUMP", "CLARY_DUMP_IR", "CLARY_NO_BUILD", "CLARY_PROFILE"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def device():
    """The default device, with no definitions yet."""
    return clary.Device()


@pytest.fixture(scope="session")
def device_in_a_new_context():
    import pyopencl as cl

    from clary._interop.pyopencl import _device_for_context

    found = [one for platform in cl.get_platforms() for one in platform.get_devices()]
    context = cl.Context([next(one for one in found if one.name.strip() == clary.Device().name)])
    return _device_for_context(context)


@pytest.fixture
def unshared_device(device_in_a_new_context, monkeypatch):
    """A default device that can fuse. Another test may have given the usual one's queue to PyOpenCL."""
    usual, defaults = clary.default_device(), clary._device._defaults
    monkeypatch.setitem(
        defaults, next(key for key in defaults if defaults[key] is usual), device_in_a_new_context
    )
    return device_in_a_new_context


@pytest.fixture
def run(tmp_path):
    """Runs Python in tmp_path. Keywords are environment variables; `status=None` takes any exit status."""

    def run(*arguments, status=0, timeout=240, **environment):
        result = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, **{name: str(value) for name, value in environment.items()}},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def write(tmp_path):
    """Writes dedented text to a file in tmp_path."""

    def write(name, text):
        path = tmp_path / name
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    return write


@pytest.fixture
def run_script(run, write):
    return lambda text, *arguments, **keywords: run(write("script.py", text), *arguments, **keywords)


@pytest.fixture
def run_clary(run):
    """Runs the command, and checks that it shows no traceback."""

    def run_clary(*arguments, **keywords):
        result = run("-m", "clary", *arguments, **keywords)
        assert "Traceback" not in result.stderr
        return result

    return run_clary


@pytest.fixture
def no_drivers(tmp_path):
    """The environment of a machine with no OpenCL driver."""
    (tmp_path / "no-vendors").mkdir()
    return {"OCL_ICD_VENDORS": tmp_path / "no-vendors", "OCL_ICD_FILENAMES": "", "CLARY_DEVICE": ""}


@pytest.fixture
def builds(monkeypatch):
    """A list that gains an item for each program that is built."""
    built, build = [], clary._core.build
    monkeypatch.setattr(clary._core, "build", lambda *arguments: built.append(arguments) or build(*arguments))
    return built


@pytest.fixture(scope="session")
def layer_library(tmp_path_factory):
    path = tmp_path_factory.mktemp("layer") / "layer.so"
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-shared", "-fPIC", f"-I{ROOT}", "-o", path]
    subprocess.run([*command, *(ROOT / "tests/layer").glob("*.cpp")], check=True)
    return path


@pytest.fixture
def disguised(layer_library, tmp_path):
    """The environment in which the CPU poses as another device (see tests/layer), with stand-in compilers.

    The name of each OpenCL call goes to calls.txt.
    """
    return lambda device: {
        "OPENCL_LAYERS": layer_library,
        "CLARY_LAYER_DEVICE": device,
        "CLARY_LAYER_LOG": tmp_path / "calls.txt",
        "CLARY_DEVICE": {"xrt": "xilinx", "ti": "texas"}.get(device) or clary.Device("cpu").name,
        "PATH": f"{ROOT / 'tests/layer/tools'}{os.pathsep}{os.environ['PATH']}",
    }
