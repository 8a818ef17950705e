import ast
import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np

from clary._backends.backend import Backend, BuiltProgram
from clary._frontend.job import Job
from clary._request import Facts, Request

_Path = str | os.PathLike[str]
_DType = np.dtype[Any]
_Steps = Sequence[tuple[int, int]]
_Sizes = int | Sequence[int]

max_table_bytes: int

def dtype_named(name: str, /) -> _DType | None: ...
def device_dtype(dtype: _DType, /) -> _DType: ...
def describe_dtype(dtype: _DType, /) -> str: ...
def lanes_of(dtype: _DType, /) -> int: ...

# The transpiler

def opencl_names() -> list[str]: ...
def check_type_string(text: str, /) -> None: ...

class Tree:
    def __init__(self, function: ast.FunctionDef | ast.Lambda, /) -> None: ...
    def free_names(self) -> set[str]: ...

class Parameter:
    name: str
    kind: Literal["value", "pointer", "array", "local", "image", "sampler"]
    dtype: _DType | None
    rank: int
    reads: bool
    writes: bool
    captured: bool

class Assumption:
    is_about_overlap: bool

class Variant:
    entry: str
    schedule: str

class KernelManifest:
    name: str
    parameters: list[Parameter]
    assumptions: list[Assumption]
    cooperative: bool
    flat: bool
    grid_rank: int
    variants: list[Variant]

class Target:
    has_int64_atomics: bool
    def __init__(
        self, kind: str, has_float64: bool = True, float_lanes: int = 1, has_int64_atomics: bool = True
    ) -> None: ...

def schedule_families(target: Target, is_cooperative: bool, /) -> list[str]: ...

class PlainForm:
    source: str
    entries: list[str]

class Remark:
    filename: str
    line: int
    source: str
    text: str

class TunedForm:
    source: str
    kernels: list[KernelManifest]
    remarks: list[list[list[Remark]]]
    plan: ReversePlan

class ReversePlan: ...

class Schedule:
    lanes: int
    rows: int
    group: list[int]
    family: str
    size: int

class Dependence:
    outputs: list[int]
    needs: list[int]
    is_repeatable: bool

class Transpiler:
    def __init__(self, parts: Sequence[tuple[Request, list[list[str]], Facts]], /) -> None: ...
    def plain_form(self) -> PlainForm: ...
    def readable_derivative(self) -> str: ...
    def tuned_form(self, target: Target, reference: int | None = None) -> TunedForm: ...
    def dependence(self, target: Target, /) -> Dependence: ...
    def simulated_form(self) -> SimulatedForm: ...
    def result_dtype(self) -> _DType: ...
    def candidate_schedules(self, target: Target, /) -> list[Schedule]: ...

# The simulator

class Role:
    REACHED: ClassVar[Role]
    PLACE: ClassVar[Role]
    VALUE: ClassVar[Role]
    UPDATED: ClassVar[Role]
    PARAMETER: ClassVar[Role]
    RETURNED: ClassVar[Role]
    ASSIGNED: ClassVar[Role]
    MERGED: ClassVar[Role]
    REPEATED: ClassVar[Role]
    LANES: ClassVar[Role]
    CALL: ClassVar[Role]
    METHOD: ClassVar[Role]
    CALLEE: ClassVar[Role]
    MAPPED: ClassVar[Role]
    OUTPUT: ClassVar[Role]
    ARGUMENTS: ClassVar[Role]
    OPERATION: ClassVar[Role]
    OPERANDS: ClassVar[Role]
    COMPARED: ClassVar[Role]

class NotedType:
    kind: str
    dtype: _DType
    rank: int
    literal: bool
    quotient: bool
    zero_d: bool
    computed: bool
    can_change: bool
    of_class: int
    text: str
    shape: list[int]
    parts: list[NotedType]

class Note:
    role: Role
    span: tuple[int, int, int, int]
    copy: str
    name: str
    type: NotedType
    inner: list[Note]

class FunctionNotes:
    home: int
    span: tuple[int, int, int, int]
    notes: list[Note]

class SimulatedForm:
    kernels: list[KernelManifest]
    def notes(self, kernel: int, /) -> dict[str, FunctionNotes]: ...

def simulated_hardware() -> Hardware: ...
def simulated_sizes(
    kernel: KernelManifest, launcher: object, grid: _Sizes, local_size: _Sizes | None, /
) -> tuple[tuple[int, ...], tuple[int, ...]]: ...
def simulated_argument(
    kernel: KernelManifest, position: int, value: object, /
) -> bytes | tuple[int, int]: ...

# Devices

class Hardware:
    name: str
    kind: str
    scheduled_as: str  # The kind that code is written for.
    version: str
    driver: str
    platform: str
    compute_units: int
    global_bytes: int
    local_bytes: int
    alignment: int
    largest_group: int
    shares_host_memory: bool
    keeps_mappings: bool
    has_compiler: bool
    has_float64: bool
    holds_one_program: bool
    outdates_loader: bool

class OpenDevice:
    """A context with its queue and its pool. Users know it as `device.queue`."""

    hardware: Hardware
    handle: int
    def finish(self) -> None: ...
    def wait(self) -> None: ...
    def empty_pool(self) -> None: ...
    def fusion_status(self) -> tuple[int, bool, str]: ...
    def most_memory_used(self) -> int:
        """Live and pooled bytes together, since `empty_pool`."""

    def memory_use(self) -> tuple[int, int, int]:
        """Live bytes, pooled bytes, and allocations so far."""

class Memory:
    owner: Any  # What adopted memory belongs to, or None.
    writable: bool
    place: tuple[int, int]
    size: int
    def __init__(self, queue: OpenDevice, size: int, /) -> None: ...
    @staticmethod
    def adopt(queue: OpenDevice, handle: int, owner: object, /) -> Memory: ...
    @staticmethod
    def over_host(queue: OpenDevice, address: int, size: int, owner: object, /) -> Memory: ...
    def update_host(self) -> None: ...
    def keep_images(self) -> None: ...
    def share(self) -> int: ...
    def lend(self) -> tuple[int, int]:
        """The queue and the buffer, for commands that another library enqueues at once."""

    def zero(self) -> None: ...
    def fill(self, offset: int, size: int, pattern: bytes, /) -> None: ...
    def map(self, offset: int, size: int, writable: bool, /) -> np.ndarray[Any, Any]: ...
    def unmap(self, mapped: np.ndarray[Any, Any], /) -> None: ...
    def copy_from(self, source: Memory, source_offset: int, offset: int, size: int, /) -> None: ...
    def read(self, offset: int, destination: np.ndarray[Any, Any], steps: _Steps = (), /) -> None: ...
    def write(self, offset: int, source: np.ndarray[Any, Any], steps: _Steps = (), /) -> None: ...

def list_hardware() -> list[Hardware]: ...
def select_hardware(selector: str, /) -> int: ...
def diagnose_drivers() -> list[str]: ...
def open_device(selector: str, /) -> OpenDevice: ...
def adopt_queue(handle: int, /) -> OpenDevice: ...
def adopt_context(handle: int, /) -> OpenDevice: ...
def settle(wait: bool, /) -> list[Exception]: ...

# Programs

class Image:
    data: bytes

class Code:
    def __init__(
        self, source: TunedForm | str | bytes, options: str | bytes, directory: _Path, /
    ) -> None: ...
    def source_image(self) -> Image: ...

class OfflineCompiler:
    name: str
    def __init__(self, text: str | bytes, /) -> None: ...
    def target(self, queue: OpenDevice | None, /) -> Target: ...
    def compile(self, code: Code, queue: OpenDevice | None, /) -> Image: ...

class Program:
    kernels: list[KernelManifest]
    hand_written: bool
    def launcher(self, name: str, /) -> Launcher: ...
    def save(self, path: _Path, with_source: bool, /) -> None: ...
    def verify(self, name: str, verifier: object, /) -> None:
        """See python/bindings/verification.hpp."""

def verifies_launches() -> bool: ...

class CacheInfo:
    entries: int
    bytes: int
    limit_bytes: int

def build(queue: OpenDevice, code: Code, compiler: OfflineCompiler, /) -> Program: ...
def load_file(queue: OpenDevice, path: _Path, compiler: OfflineCompiler, /) -> Program: ...
def load_bytes(queue: OpenDevice, data: bytes, compiler: OfflineCompiler, /) -> Program: ...
def read_signatures(source: str, options: str, /) -> list[KernelManifest]: ...
def write_bundle(images: Sequence[Image], /) -> bytes: ...
def write_c_header(data: bytes, name: str | bytes, /) -> str: ...
def read_file(path: _Path, /) -> bytes: ...
def write_file(path: _Path, data: bytes | str, /) -> None: ...
def cache_directory() -> bytes: ...
def cache_info() -> CacheInfo: ...
def clear_cache() -> CacheInfo: ...

# Launching

class Watch:
    """A value that a program was compiled for. python/bindings/guard.hpp has the fields."""

    def __init__(
        self,
        root: object,
        steps: tuple[str | tuple[Hashable], ...],
        value: object,
        test: Literal["value", "items", "type", "data"] = "value",
        position: int | None = None,
    ) -> None: ...

class TableSnapshot:
    def __init__(self, table: np.ndarray[Any, Any]) -> None: ...

def watches_hold(watches: list[Watch], arguments: tuple[object, ...] = ()) -> bool: ...
def layout_of(array: object, /) -> int: ...
def assumptions_hold(
    parameters: Sequence[Parameter],
    assumptions: Sequence[Assumption],
    values: tuple[object, ...],
    grid: _Sizes | None,
    local_size: _Sizes | None,
    /,
) -> bool: ...
def as_argument(value: object, /) -> object:
    """The array that stands for another library's, or else the value itself."""

class View:
    dtype: _DType  # None for plain bytes.
    shape: tuple[int, ...]
    device: Any
    _memory: Any  # Nothing pending reads it, or will while it is held.
    _memory_to_read: Any
    _is_scalar: bool  # It stands for a scalar of NumPy's, which `+=` replaces and does not change.
    _is_weak: bool  # It stands for a float of Python's, which takes the type of the array that it meets.
    _is_contiguous: bool
    _is_pending: bool
    _is_stored_or_copy: bool  # Whether its elements need no arithmetic.
    _writes: int | None  # It grows with each write. None if there may be writes that it misses.
    _offset: int
    _strides: tuple[int, ...]
    _writable: bool
    _base: Any  # The view that the others were made from, or None if that is gone.
    _has_other_views: bool
    _bound_parameter: Parameter | None
    def __init__(
        self,
        memory: object,
        dtype: _DType | None,
        offset: int,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        writable: bool,
        /,
    ) -> None: ...
    def _view(self, shape: tuple[int, ...], strides: tuple[int, ...], /) -> Self: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    def _become(self, other: View, /) -> None: ...
    def _in_class(self, kind: type[_View], /) -> _View: ...
    def _permuted(self, order: tuple[object, ...], /) -> Self | None: ...
    def _reshaped(self, extents: tuple[object, ...], /) -> Self | None: ...

class Operators(View):
    def __getitem__(self, index: Any, /) -> Any: ...
    def __setitem__(self, index: Any, value: Any, /) -> None: ...

_View = TypeVar("_View", bound=View)
_T = TypeVar("_T")

def record(function: object, operands: tuple[object, ...], out: View | None = None) -> Any:
    """Applies a ufunc, a `Function` or a dtype to arrays and numbers. None if it cannot."""

def assign(target: View, source: object, /) -> bool: ...
def roll(array: _View, shift: int, axis: int, /) -> _View: ...
def reduce_rows(fold: object, array: _View, /) -> _View: ...
def gather(source: _View, indices: tuple[View, ...], /) -> _View: ...
def new_array(kind: type[_View], device: object, shape: Sequence[int], dtype: _DType, /) -> _View: ...
def generate(kind: type[_View], device: object, shape: Sequence[int], value: object, /) -> _View: ...
def apply_now(kernels: Callable[[bytes], object], out: View, operands: tuple[object, ...], /) -> None: ...
def drop_spares() -> None: ...
def evaluate_all(queue: OpenDevice | None = None) -> None: ...
def overlap(a: View, b: View, /) -> bool:
    """Whether the spans meet, each from its view's lowest byte to its highest."""

class Sampler:
    def __init__(self, filter: str = "linear", border: str = "clamp", normalized: bool = False) -> None: ...
    @property
    def filter(self) -> str: ...
    @property
    def border(self) -> str: ...
    @property
    def normalized(self) -> bool: ...

class ForeignHandle:
    def __init__(self, handle: int, context: int, is_sampler: bool, owner: object, /) -> None: ...

def make_texture(view: View, filter: str, border: str, has_images: bool, /) -> None: ...
def sampling_of(value: object, /) -> tuple[str, str, bool] | None: ...
def longest_filtered_side(device: OpenDevice, dtype: _DType, axes: int, /) -> int: ...

class LocalMemory:
    size: int
    def __init__(self, size: int) -> None: ...

class Derivative:
    def __init__(
        self, launchers: list[Launcher], plan: ReversePlan, fallback: Callable[[], Derivative]
    ) -> None: ...
    def launch(self, grid: _Sizes, local_size: _Sizes | None, values: tuple[object, ...]) -> None: ...

class Launcher:
    __name__: str
    parameters: tuple[Parameter, ...]
    assumptions: tuple[Assumption, ...]
    queue: OpenDevice
    def __call__(
        self, queue: OpenDevice, grid: _Sizes, local_size: _Sizes | None, /, *arguments: object
    ) -> OpenDevice: ...
    def time(
        self, queue: OpenDevice, grid: _Sizes, local_size: _Sizes | None, /, *arguments: object
    ) -> float: ...
    def launch(self, grid: _Sizes, local_size: _Sizes | None, values: tuple[object, ...], /) -> None: ...
    def variant(self, grid: _Sizes, local_size: _Sizes | None, values: tuple[object, ...], /) -> int: ...
    def _time(self, grid: _Sizes, local_size: _Sizes | None, values: tuple[object, ...], /) -> float: ...

class Launch:
    def __call__(self, *arguments: object, local_size: _Sizes | None = None, **keywords: object) -> None: ...
    def explain(self, *arguments: object, local_size: _Sizes | None = None, **keywords: object) -> str: ...
    def time(self, *arguments: object, local_size: _Sizes | None = None, **keywords: object) -> float: ...
    def tune(self, *arguments: object, local_size: _Sizes | None = None, **keywords: object) -> Any: ...

class DispatchEntry:
    """A launcher, and the calls that it serves. python/bindings/dispatch.cpp has the fields."""

    launcher: Launcher
    backend: Backend
    job: Job
    built: BuiltProgram
    def __init__(
        self,
        *,
        key: bytes,
        watches: Iterable[Watch],
        tables: Iterable[TableSnapshot],
        passed: Sequence[int],
        captured: Iterable[Watch],
        has_copies: bool,
        launcher: Launcher,
        backend: Backend,
        job: Job,
        built: BuiltProgram,
    ) -> None: ...

class Dispatcher:
    _entries: tuple[DispatchEntry, ...]
    _arity: int
    def __getitem__(self, grid: _Sizes, /) -> Launch: ...
    def _prepare(
        self, values: tuple[object, ...], grid: _Sizes | None, local_size: _Sizes | None, /
    ) -> tuple[DispatchEntry, tuple[object, ...]]: ...

# The profiler. Times are in nanoseconds.

class ProfileRow:
    """python/bindings/recording.hpp describes these fields."""

    caller: int
    kind: str
    name: str
    device: int
    count: int
    fused: int
    untimed: int
    passes: int
    bytes: float
    device_time: float
    host_time: float
    reasons: dict[str, int]

class ProfileEvent:
    row: int
    thread: int
    start: int
    end: int
    interval: tuple[int, int, int] | None  # When it was queued, started and ended, by the device's clock.
    bytes: int
    fused: int

class ProfileContents:
    devices: list[str]
    rows: list[ProfileRow]
    events: list[ProfileEvent]
    events_left_out: int

class Recording:
    def set_running(self, runs: bool, /) -> None: ...
    def contents(self) -> ProfileContents: ...

class HostWork:
    """Shows the time within one `with` in any running profile, less that of the transfers and waits in it.

    "host" is for an array operation that runs on the host, and takes the name that the user knows it by.
    """

    def __init__(self, kind: Literal["build", "simulation", "host"], name: str, /) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

class Blame:
    """Faults of the launches within its `with` name the user's line, in place of the kernel's own."""

    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

def catch_up() -> None: ...
def callers() -> list[tuple[str, int]]: ...

# Gradients: gradients/module.cpp

class Trace:
    is_passive: bool  # While it is set, nothing that is made depends on the inputs.
    def open(self) -> None: ...
    def close(self) -> None: ...
    def apply_rule(
        self,
        callback: Callable[..., None],
        read: Sequence[View],
        sources: Sequence[View],
        results: Sequence[View],
        /,
    ) -> None: ...
    def run_in_place(self, function: Callable[[Memory], None], array: View, /) -> None:
        """Calls it with the array's memory, now and in any replay."""

class Tangents(Trace): ...

class Tape(Trace):
    def pause_saving(self) -> None: ...
    def resume_saving(self) -> None: ...
    def finish(self) -> None: ...
    def run_backward(self) -> None: ...

def current_trace() -> Trace | None: ...
def is_active(value: object, /) -> bool:
    """Whether it is an array that depends on the inputs of this thread's gradient."""

def peek(array: View, read: Callable[[], _T], /) -> _T:
    """Lets `read` take the array to the host even if it is active, to print or test it."""

def launch_entry(entry: DispatchEntry, grid: Any, local_size: Any, values: tuple[object, ...], /) -> None: ...
