"""The samples that iterate on the device, or spread over processes. Those talk only within this machine."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import clary
from support import ROOT

OPEN_MPI_ON_LOOPBACK = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


def test_poisson_converges_at_second_order(run):
    result = run(ROOT / "samples/poisson.py")
    orders = [float(line.split()[-1]) for line in result.stdout.splitlines()[3:]]
    assert orders == pytest.approx([2] * 4, abs=0.02)
    assert "of 10 digits" in result.stderr


def test_the_hidden_wave_speed_is_recovered(run, tmp_path):
    result = run(ROOT / "samples/wave_inversion.py")
    assert int(result.stdout.partition("%")[0]) < 10
    assert "20/20" in result.stderr and (tmp_path / "inversion.png").stat().st_size


def test_dask_prices_an_option(run):
    pytest.importorskip("distributed")
    output = run(ROOT / "samples/dask_monte_carlo.py").stdout
    price, error, exact = map(float, re.findall(r"\d+\.\d+", output))
    assert exact == 7.1281
    assert abs(price - exact) < 4 * error < 0.05


@pytest.mark.skipif(not shutil.which("mpiexec"), reason="no MPI is installed")
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_mpi_equals_one_device(ranks, tmp_path, monkeypatch):
    pytest.importorskip("mpi4py")
    for name, value in OPEN_MPI_ON_LOOPBACK.items():
        monkeypatch.setenv(name, value)
    sample = [sys.executable, ROOT / "samples/mpi_laplace.py", "--size", "21", "--sweeps", "60"]
    subprocess.run(["mpiexec", "-n", str(ranks), *sample], cwd=tmp_path, check=True, timeout=240)

    @clary.kernel
    def relax(new, old):
        x, y = get_global_id(0), get_global_id(1)
        if 0 < x < old.shape[0] - 1 and 0 < y < old.shape[1] - 1:
            new[x, y] = (old[x - 1, y] + old[x + 1, y] + old[x, y - 1] + old[x, y + 1]) / 4

    start = np.zeros((21, 21), np.float32)
    start[:, 0], start[0] = 1 - np.arange(21) / 20, 1
    old, new = clary.asarray(start), clary.asarray(start)
    for _ in range(60):
        relax[old.shape](new, old)
        old, new = new, old
    np.testing.assert_array_equal(np.load(tmp_path / "potential.npy"), old)
