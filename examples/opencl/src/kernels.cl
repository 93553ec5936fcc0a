// The device's half of each kernel. They are written to be read: one work-item makes one output,
// and nothing is tiled. The PD_DTYPE_ names come from the compiler's options.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef struct {
  long length, stride;
} Axis;

typedef struct {
  long offset, rank;
  Axis axes[16];
} View;

// Where the element of a row-major index is in its buffer, in bytes.
long offset_of(const View* view, long index) {
  long offset = view->offset;
  for (long d = view->rank - 1; d > 0; --d) {
    offset += index % view->axes[d].length * view->axes[d].stride;
    index /= view->axes[d].length;
  }
  return offset + index * view->axes[0].stride;
}

#define TENSOR(name) global char *name, View name##_view
#define AT(name, index) (name + offset_of(&name##_view, index))
#define AS(type, address) (*(global type*)(address))
#define FLOAT(name, index) AS(float, AT(name, index))

// The last work-group has items to spare.
#define INDEX(i)                   \
  const long i = get_global_id(0); \
  if (i >= count) return

// The floats of 8 and 16 bits, by the widths of their exponent and mantissa. Only float8_e4m3fn,
// whose exponent has 4 bits, has no infinity.
double widen(uint code, int e, int m) {
  const int all = (1 << (e + m)) - 1, magnitude = code & all;
  const int exponent = magnitude >> m, mantissa = magnitude & ((1 << m) - 1);
  const int scale = max(exponent, 1) - ((1 << (e - 1)) - 1) - m;
  double value = (mantissa + (exponent ? 1 << m : 0)) * as_double((long)(1023 + scale) << 52);
  if (magnitude == all) value = NAN;
  if (e != 4 && exponent == all >> m) value = mantissa ? NAN : INFINITY;
  return code >> (e + m) ? -value : value;
}

uint narrow(double value, int e, int m) {
  const int all = (1 << (e + m)) - 1, bias = (1 << (e - 1)) - 1;
  const uint sign = (as_long(value) < 0) << (e + m);
  if (isnan(value)) return sign | all;
  const double size = fmin(fabs(value), 0x1p200);
  const int exponent = max((int)(as_long(size) >> 52) - 1023, 1 - bias);
  const int steps = (int)rint(size * as_double((long)(1023 + m - exponent) << 52));
  return sign | min((exponent + bias - 1) * (1 << m) + steps, e == 4 ? all - 1 : all >> m << m);
}

// An element of any dtype. `odd` is `real` rounded to odd, so that rounding it again, to a narrower
// float, gives what rounding the exact value once would.
typedef struct {
  bool is_integer;
  long integer;
  double real, odd, imag;
} Number;

Number from_float(double real, double imag) { return (Number){false, 0, real, real, imag}; }

Number from_integer(long bits, bool is_signed) {
  const bool negative = is_signed && bits < 0;
  const ulong size = negative ? -(ulong)bits : bits;
  const ulong odd = size >> 53 && size & 0x7ff ? (size | 0x800) & ~0x7ffUL : size;
  const double sign = negative ? -1 : 1;
  return (Number){true, bits, sign * size, sign * odd, 0};
}

Number load(global char* p, int dtype) {
  switch (dtype) {
    case PD_DTYPE_BOOL: return from_integer(*p != 0, false);
    case PD_DTYPE_UINT8: return from_integer(AS(uchar, p), false);
    case PD_DTYPE_UINT16: return from_integer(AS(ushort, p), false);
    case PD_DTYPE_UINT32: return from_integer(AS(uint, p), false);
    case PD_DTYPE_UINT64: return from_integer(AS(long, p), false);
    case PD_DTYPE_INT8: return from_integer(*p, true);
    case PD_DTYPE_INT16: return from_integer(AS(short, p), true);
    case PD_DTYPE_INT32: return from_integer(AS(int, p), true);
    case PD_DTYPE_INT64: return from_integer(AS(long, p), true);
    case PD_DTYPE_FLOAT8_E4M3FN: return from_float(widen(AS(uchar, p), 4, 3), 0);
    case PD_DTYPE_FLOAT8_E5M2: return from_float(widen(AS(uchar, p), 5, 2), 0);
    case PD_DTYPE_FLOAT16: return from_float(widen(AS(ushort, p), 5, 10), 0);
    case PD_DTYPE_BFLOAT16: return from_float(widen(AS(ushort, p), 8, 7), 0);
    case PD_DTYPE_FLOAT32: return from_float(AS(float, p), 0);
    case PD_DTYPE_FLOAT64: return from_float(AS(double, p), 0);
    case PD_DTYPE_COMPLEX64: return from_float(AS(float, p), AS(float, p + 4));
    default: return from_float(AS(double, p), AS(double, p + 8));
  }
}

// Integers wrap. Floats go toward zero and saturate, and NaN gives 0.
ulong to_integer(Number n, int bits, bool is_signed) {
  if (n.is_integer) return n.integer;
  const ulong highest = ~0UL >> (64 - bits + is_signed);
  const double limit = 2.0 * ((highest >> 1) + 1);
  if (n.real >= limit) return highest;
  if (n.real >= 0) return (ulong)n.real;
  if (!is_signed || isnan(n.real)) return 0;
  return n.real <= -limit ? ~highest : (long)n.real;
}

void store(global char* p, int dtype, Number n) {
  switch (dtype) {
    case PD_DTYPE_BOOL: *p = n.real != 0 || n.imag != 0; break;
    case PD_DTYPE_UINT8: AS(uchar, p) = to_integer(n, 8, false); break;
    case PD_DTYPE_UINT16: AS(ushort, p) = to_integer(n, 16, false); break;
    case PD_DTYPE_UINT32: AS(uint, p) = to_integer(n, 32, false); break;
    case PD_DTYPE_UINT64: AS(ulong, p) = to_integer(n, 64, false); break;
    case PD_DTYPE_INT8: AS(uchar, p) = to_integer(n, 8, true); break;
    case PD_DTYPE_INT16: AS(ushort, p) = to_integer(n, 16, true); break;
    case PD_DTYPE_INT32: AS(uint, p) = to_integer(n, 32, true); break;
    case PD_DTYPE_INT64: AS(ulong, p) = to_integer(n, 64, true); break;
    case PD_DTYPE_FLOAT8_E4M3FN: AS(uchar, p) = narrow(n.odd, 4, 3); break;
    case PD_DTYPE_FLOAT8_E5M2: AS(uchar, p) = narrow(n.odd, 5, 2); break;
    case PD_DTYPE_FLOAT16: AS(ushort, p) = narrow(n.odd, 5, 10); break;
    case PD_DTYPE_BFLOAT16: AS(ushort, p) = narrow(n.odd, 8, 7); break;
    case PD_DTYPE_FLOAT32: AS(float, p) = n.odd; break;
    case PD_DTYPE_FLOAT64: AS(double, p) = n.real; break;
    case PD_DTYPE_COMPLEX64: AS(float, p) = n.odd, AS(float, p + 4) = n.imag; break;
    default: AS(double, p) = n.real, AS(double, p + 8) = n.imag;
  }
}

// One kernel for all 289 pairs of dtypes, since each kernel costs a compilation.
kernel void cast(long count, TENSOR(x), int from, TENSOR(out), int to) {
  INDEX(i);
  store(AT(out, i), to, load(AT(x, i), from));
}

kernel void copy(long count, TENSOR(x), TENSOR(out), ulong bytes) {
  INDEX(i);
  global char *from = AT(x, i), *to = AT(out, i);
  for (ulong b = 0; b < bytes; ++b) to[b] = from[b];
}

kernel void fill(long count, uchar16 element, TENSOR(out), ulong bytes) {
  INDEX(i);
  global char* to = AT(out, i);
  for (ulong b = 0; b < bytes; ++b) to[b] = ((private char*)&element)[b];
}

kernel void relu(long count, TENSOR(x), TENSOR(out)) {
  INDEX(i);
  const float value = FLOAT(x, i);
  FLOAT(out, i) = value < 0 ? 0 : value;
}

kernel void exponential(long count, TENSOR(x), TENSOR(out)) {
  INDEX(i);
  FLOAT(out, i) = exp(FLOAT(x, i));
}

kernel void add(long count, TENSOR(x), TENSOR(y), TENSOR(out)) {
  INDEX(i);
  FLOAT(out, i) = FLOAT(x, i) + FLOAT(y, i);
}

kernel void multiply(long count, TENSOR(x), TENSOR(y), TENSOR(out)) {
  INDEX(i);
  FLOAT(out, i) = FLOAT(x, i) * FLOAT(y, i);
}

kernel void gated_silu(long count, TENSOR(x), TENSOR(gate), TENSOR(out), float beta) {
  INDEX(i);
  const double g = FLOAT(gate, i);
  FLOAT(out, i) = FLOAT(x, i) * g / (1 + exp(-beta * g));
}

// The op's `dtype` attribute can ask for a sum in any dtype.
kernel void sum(long count, TENSOR(x), long length, TENSOR(out), int dtype) {
  INDEX(i);
  Number total = from_float(0, 0);
  for (long k = 0; k < length; ++k) {
    const Number term = load(AT(x, i * length + k), dtype);
    total.is_integer = term.is_integer;
    total.integer = (ulong)total.integer + term.integer;
    total.odd = total.real += term.real;
    total.imag += term.imag;
  }
  store(AT(out, i), dtype, total);
}

kernel void softmax(long count, TENSOR(x), Axis row, TENSOR(out), Axis out_row) {
  INDEX(i);
  global char *from = AT(x, i), *to = AT(out, i);
  float peak = -INFINITY;
  for (long k = 0; k < row.length; ++k) peak = fmax(peak, AS(float, from + k * row.stride));
  double total = 0;
  for (long k = 0; k < row.length; ++k) total += exp(AS(float, from + k * row.stride) - peak);
  for (long k = 0; k < row.length; ++k)
    AS(float, to + k * out_row.stride) = exp(AS(float, from + k * row.stride) - peak) / total;
}

kernel void matmul(long count, TENSOR(x), Axis row, TENSOR(y), Axis column, TENSOR(out)) {
  INDEX(i);
  global char *left = AT(x, i), *right = AT(y, i);
  double total = 0;
  for (long k = 0; k < row.length; ++k)
    total += (double)AS(float, left + k * row.stride) * AS(float, right + k * column.stride);
  FLOAT(out, i) = total;
}
