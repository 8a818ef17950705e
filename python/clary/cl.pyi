"""The OpenCL names that kernels may use, for editors and type checkers."""

from collections.abc import Callable
from typing import Any

def get_global_id(axis: int, /) -> int:
    """The work-item's position in the grid."""

def get_global_size(axis: int, /) -> int:
    """The grid's extent."""

def get_local_id(axis: int, /) -> int:
    """The work-item's position in its work-group."""

def get_local_size(axis: int, /) -> int:
    """The work-group's extent."""

def get_group_id(axis: int, /) -> int:
    """The work-group's position."""

def get_num_groups(axis: int, /) -> int:
    """The number of work-groups."""

def get_work_dim() -> int:
    """The number of the grid's axes."""

def barrier(flags: int = ..., /) -> None:
    """Wait for the whole work-group. All of its work-items must reach the call."""

def group_sum(value: Any) -> Any:
    """The sum of the values of the whole work-group."""

def group_min(value: Any) -> Any:
    """The least value in the work-group."""

def group_max(value: Any) -> Any:
    """The greatest value in the work-group."""

def group_any(value: Any) -> Any:
    """Whether the value is true for any work-item of the group."""

def group_all(value: Any) -> Any:
    """Whether the value is true for every work-item of the group."""

def group_scan(value: Any) -> Any:
    """The sum of the group's values up to and including this work-item's own."""

def group_broadcast(value: Any, local_id: int | tuple[int, ...]) -> Any:
    """The value that one work-item of the group has."""

def local_array(shape: int | tuple[int, ...], dtype: Any = ...) -> Any:
    """An array that the work-group shares. The shape is a constant."""

def private_array(shape: int | tuple[int, ...], dtype: Any = ...) -> Any:
    """An array of the work-item's own. The shape is a constant."""

def atomic_compare_exchange(array: Any, index: Any, expected: Any, value: Any = ...) -> Any:
    """Store the value if the element equals `expected`, and give the element's old value."""

def _atomic(array: Any, index: Any, value: Any = ...) -> Any:
    """Update an element in one step, and give its old value. A pointer needs no index."""

def __getattr__(name: str) -> Any:
    """Pointers to pointers, and the names that Python has too, such as `min`."""

_function: Callable[..., Any]
_type: Any
_integer: int
_real: float

atomic_add = atomic_and = atomic_exchange = atomic_max = atomic_min = atomic_or = atomic_sub = _atomic
atomic_xchg = atomic_xor = _atomic

CHAR_MAX = CHAR_MIN = CLK_GLOBAL_MEM_FENCE = CLK_LOCAL_MEM_FENCE = INT_MAX = INT_MIN = LONG_MAX = _integer
LONG_MIN = SHRT_MAX = SHRT_MIN = UCHAR_MAX = UINT_MAX = ULONG_MAX = USHRT_MAX = _integer

DBL_EPSILON = DBL_MAX = DBL_MIN = FLT_EPSILON = FLT_MAX = FLT_MIN = HUGE_VALF = INFINITY = MAXFLOAT = _real
M_1_PI = M_1_PI_F = M_2_PI = M_2_PI_F = M_2_SQRTPI = M_2_SQRTPI_F = M_E = M_E_F = M_LN10 = M_LN10_F = _real
M_LN2 = M_LN2_F = M_LOG10E = M_LOG10E_F = M_LOG2E = M_LOG2E_F = M_PI = M_PI_2 = M_PI_2_F = M_PI_4 = _real
M_PI_4_F = M_PI_F = M_SQRT1_2 = M_SQRT1_2_F = M_SQRT2 = M_SQRT2_F = NAN = _real

char = char16 = char2 = char3 = char4 = char8 = double = double16 = double2 = double3 = double4 = _type
double8 = float16 = float2 = float3 = float4 = float8 = half = int16 = int2 = int3 = int4 = int8 = _type
long = long16 = long2 = long3 = long4 = long8 = ptr_char = ptr_char16 = ptr_char2 = ptr_char3 = _type
ptr_char4 = ptr_char8 = ptr_double = ptr_double16 = ptr_double2 = ptr_double3 = ptr_double4 = _type
ptr_double8 = ptr_float = ptr_float16 = ptr_float2 = ptr_float3 = ptr_float4 = ptr_float8 = ptr_half = _type
ptr_int = ptr_int16 = ptr_int2 = ptr_int3 = ptr_int4 = ptr_int8 = ptr_long = ptr_long16 = ptr_long2 = _type
ptr_long3 = ptr_long4 = ptr_long8 = ptr_short = ptr_short16 = ptr_short2 = ptr_short3 = ptr_short4 = _type
ptr_short8 = ptr_uchar = ptr_uchar16 = ptr_uchar2 = ptr_uchar3 = ptr_uchar4 = ptr_uchar8 = ptr_uint = _type
ptr_uint16 = ptr_uint2 = ptr_uint3 = ptr_uint4 = ptr_uint8 = ptr_ulong = ptr_ulong16 = ptr_ulong2 = _type
ptr_ulong3 = ptr_ulong4 = ptr_ulong8 = ptr_ushort = ptr_ushort16 = ptr_ushort2 = ptr_ushort3 = _type
ptr_ushort4 = ptr_ushort8 = short = short16 = short2 = short3 = short4 = short8 = uchar = uchar16 = _type
uchar2 = uchar3 = uchar4 = uchar8 = uint = uint16 = uint2 = uint3 = uint4 = uint8 = ulong = ulong16 = _type
ulong2 = ulong3 = ulong4 = ulong8 = ushort = ushort16 = ushort2 = ushort3 = ushort4 = ushort8 = _type

ADDR = CAST = REFD = abs_diff = acos = acosh = acospi = add_sat = as_char = as_char16 = as_char2 = _function
as_char3 = as_char4 = as_char8 = as_double = as_double16 = as_double2 = as_double3 = as_double4 = _function
as_double8 = as_float = as_float16 = as_float2 = as_float3 = as_float4 = as_float8 = as_int = _function
as_int16 = as_int2 = as_int3 = as_int4 = as_int8 = as_long = as_long16 = as_long2 = as_long3 = _function
as_long4 = as_long8 = as_short = as_short16 = as_short2 = as_short3 = as_short4 = as_short8 = _function
as_uchar = as_uchar16 = as_uchar2 = as_uchar3 = as_uchar4 = as_uchar8 = as_uint = as_uint16 = _function
as_uint2 = as_uint3 = as_uint4 = as_uint8 = as_ulong = as_ulong16 = as_ulong2 = as_ulong3 = _function
as_ulong4 = as_ulong8 = as_ushort = as_ushort16 = as_ushort2 = as_ushort3 = as_ushort4 = _function
as_ushort8 = asin = asinh = asinpi = atan = atan2 = atan2pi = atanh = atanpi = atomic_cas = _function
atomic_cmpxchg = atomic_dec = atomic_inc = bitselect = cbrt = ceil = clamp = clz = convert_char = _function
convert_char16 = convert_char16_sat = convert_char2 = convert_char2_sat = convert_char3 = _function
convert_char3_sat = convert_char4 = convert_char4_sat = convert_char8 = convert_char8_sat = _function
convert_char_sat = convert_double = convert_double16 = convert_double2 = convert_double3 = _function
convert_double4 = convert_double8 = convert_float = convert_float16 = convert_float2 = _function
convert_float3 = convert_float4 = convert_float8 = convert_int = convert_int16 = convert_int16_sat = _function
convert_int2 = convert_int2_sat = convert_int3 = convert_int3_sat = convert_int4 = _function
convert_int4_sat = convert_int8 = convert_int8_sat = convert_int_sat = convert_long = _function
convert_long16 = convert_long16_sat = convert_long2 = convert_long2_sat = convert_long3 = _function
convert_long3_sat = convert_long4 = convert_long4_sat = convert_long8 = convert_long8_sat = _function
convert_long_sat = convert_short = convert_short16 = convert_short16_sat = convert_short2 = _function
convert_short2_sat = convert_short3 = convert_short3_sat = convert_short4 = convert_short4_sat = _function
convert_short8 = convert_short8_sat = convert_short_sat = convert_uchar = convert_uchar16 = _function
convert_uchar16_sat = convert_uchar2 = convert_uchar2_sat = convert_uchar3 = convert_uchar3_sat = _function
convert_uchar4 = convert_uchar4_sat = convert_uchar8 = convert_uchar8_sat = convert_uchar_sat = _function
convert_uint = convert_uint16 = convert_uint16_sat = convert_uint2 = convert_uint2_sat = _function
convert_uint3 = convert_uint3_sat = convert_uint4 = convert_uint4_sat = convert_uint8 = _function
convert_uint8_sat = convert_uint_sat = convert_ulong = convert_ulong16 = convert_ulong16_sat = _function
convert_ulong2 = convert_ulong2_sat = convert_ulong3 = convert_ulong3_sat = convert_ulong4 = _function
convert_ulong4_sat = convert_ulong8 = convert_ulong8_sat = convert_ulong_sat = convert_ushort = _function
convert_ushort16 = convert_ushort16_sat = convert_ushort2 = convert_ushort2_sat = convert_ushort3 = _function
convert_ushort3_sat = convert_ushort4 = convert_ushort4_sat = convert_ushort8 = _function
convert_ushort8_sat = convert_ushort_sat = copysign = cos = cosh = cospi = cross = degrees = _function
distance = dot = erf = erfc = exp = exp10 = exp2 = expm1 = fabs = fast_distance = fast_length = _function
fast_normalize = fdim = floor = fma = fmax = fmin = fmod = fract = frexp = get_global_offset = _function
hadd = half_cos = half_divide = half_exp = half_exp10 = half_exp2 = half_log = half_log10 = _function
half_log2 = half_powr = half_recip = half_rsqrt = half_sin = half_sqrt = half_tan = hypot = ilogb = _function
isequal = isfinite = isgreater = isgreaterequal = isinf = isless = islessequal = islessgreater = _function
isnan = isnormal = isnotequal = isordered = isunordered = ldexp = length = lgamma = lgamma_r = log = _function
log10 = log1p = log2 = logb = mad = mad24 = mad_hi = mad_sat = maxmag = mem_fence = minmag = mix = _function
modf = mul24 = mul_hi = nan = native_cos = native_divide = native_exp = native_exp10 = native_exp2 = _function
native_log = native_log10 = native_log2 = native_powr = native_recip = native_rsqrt = native_sin = _function
native_sqrt = native_tan = new_bool = new_char = new_char16 = new_char2 = new_char3 = new_char4 = _function
new_char8 = new_double = new_double16 = new_double2 = new_double3 = new_double4 = new_double8 = _function
new_float = new_float16 = new_float2 = new_float3 = new_float4 = new_float8 = new_half = new_int = _function
new_int16 = new_int2 = new_int3 = new_int4 = new_int8 = new_long = new_long16 = new_long2 = _function
new_long3 = new_long4 = new_long8 = new_ptr_char = new_ptr_char16 = new_ptr_char2 = new_ptr_char3 = _function
new_ptr_char4 = new_ptr_char8 = new_ptr_double = new_ptr_double16 = new_ptr_double2 = _function
new_ptr_double3 = new_ptr_double4 = new_ptr_double8 = new_ptr_float = new_ptr_float16 = _function
new_ptr_float2 = new_ptr_float3 = new_ptr_float4 = new_ptr_float8 = new_ptr_half = new_ptr_int = _function
new_ptr_int16 = new_ptr_int2 = new_ptr_int3 = new_ptr_int4 = new_ptr_int8 = new_ptr_long = _function
new_ptr_long16 = new_ptr_long2 = new_ptr_long3 = new_ptr_long4 = new_ptr_long8 = new_ptr_short = _function
new_ptr_short16 = new_ptr_short2 = new_ptr_short3 = new_ptr_short4 = new_ptr_short8 = _function
new_ptr_uchar = new_ptr_uchar16 = new_ptr_uchar2 = new_ptr_uchar3 = new_ptr_uchar4 = _function
new_ptr_uchar8 = new_ptr_uint = new_ptr_uint16 = new_ptr_uint2 = new_ptr_uint3 = new_ptr_uint4 = _function
new_ptr_uint8 = new_ptr_ulong = new_ptr_ulong16 = new_ptr_ulong2 = new_ptr_ulong3 = new_ptr_ulong4 = _function
new_ptr_ulong8 = new_ptr_ushort = new_ptr_ushort16 = new_ptr_ushort2 = new_ptr_ushort3 = _function
new_ptr_ushort4 = new_ptr_ushort8 = new_short = new_short16 = new_short2 = new_short3 = new_short4 = _function
new_short8 = new_size_t = new_uchar = new_uchar16 = new_uchar2 = new_uchar3 = new_uchar4 = _function
new_uchar8 = new_uint = new_uint16 = new_uint2 = new_uint3 = new_uint4 = new_uint8 = new_ulong = _function
new_ulong16 = new_ulong2 = new_ulong3 = new_ulong4 = new_ulong8 = new_ushort = new_ushort16 = _function
new_ushort2 = new_ushort3 = new_ushort4 = new_ushort8 = nextafter = normalize = popcount = pown = _function
powr = printf = radians = read_mem_fence = remainder = remquo = rhadd = rint = rootn = rotate = _function
rsqrt = select = shuffle = shuffle2 = sign = signbit = sin = sincos = sinh = sinpi = smoothstep = _function
sqrt = step = sub_sat = tan = tanh = tanpi = tgamma = trunc = upsample = vload16 = vload2 = vload3 = _function
vload4 = vload8 = vload_half = vload_half16 = vload_half2 = vload_half3 = vload_half4 = _function
vload_half8 = vloada_half16 = vloada_half2 = vloada_half3 = vloada_half4 = vloada_half8 = vstore16 = _function
vstore2 = vstore3 = vstore4 = vstore8 = vstore_half = vstore_half16 = vstore_half2 = vstore_half3 = _function
vstore_half4 = vstore_half8 = vstorea_half16 = vstorea_half2 = vstorea_half3 = vstorea_half4 = _function
vstorea_half8 = write_mem_fence = _function
