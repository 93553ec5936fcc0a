// The device's half of each kernel. They are written to be read: a work-item makes one element or
// one line, and nothing is tiled. A kernel serves all its dtypes, since each costs a compilation.

kernel void cast(long count, TENSOR(x), TENSOR(out)) {
  INDEX(i);
  assign(AT(out, i), AT(x, i));
}

// These two also serve `fill`, with a step of 0.
kernel void range_of_floats(long count, double start, double step, TENSOR(out)) {
  INDEX(i);
  store_float(AT(out, i), step == 0 ? start : start + i * step);
}

kernel void range_of_integers(long count, long start, long step, TENSOR(out)) {
  INDEX(i);
  store_integer(AT(out, i), start + (ulong)i * step);
}

// Steele, Lea and Flood's SplitMix64, whose n-th number needs none of the others.
ulong mix_bits(ulong bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9UL;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebUL;
  return bits ^ bits >> 31;
}

kernel void uniform(long count, ulong seed, double low, double high, TENSOR(out)) {
  INDEX(i);
  const double u = (mix_bits(mix_bits(seed) + i * 0x9e3779b97f4a7c15UL) >> 11) * 0x1p-53;
  // Rounding down keeps the value below `high`.
  const float value = convert_float_rtn(low * (1 - u) + high * u);
  store_float(AT(out, i), fmax(value, convert_float_rtp(low)));
}

float apply(Function function, float x) {
  switch (function) {
    case kCos: return cos(x);
    case kErf: return erf(x);
    case kExp: return exp(x);
    case kFloor: return floor(x);
    case kLog: return log(x);
    case kSin: return sin(x);
    case kSqrt: return sqrt(x);
    default: return tanh(x);
  }
}

kernel void unary(long count, Function function, TENSOR(x), TENSOR(out)) {
  INDEX(i);
  store_float(AT(out, i), apply(function, load_float(AT(x, i))));
}

kernel void binary(long count, Operator op, TENSOR(x), TENSOR(y), TENSOR(out), FAULT(zero)) {
  INDEX(i);
  const Element second = AT(y, i);
  if (op == kDivide && !is_float(second) && load_integer(second) == 0) REPORT(zero, 0);
  combine(AT(out, i), op, AT(x, i), second);
}

kernel void power(long count, TENSOR(x), double exponent, ulong whole_exponent, TENSOR(out)) {
  INDEX(i);
  const Element base = AT(x, i);
  if (is_float(base)) {
    store_float(AT(out, i), pow((double)load_float(base), exponent));
    return;
  }
  ulong result = 1;
  for (ulong square = load_integer(base), rest = whole_exponent; rest != 0; rest /= 2) {
    if (rest % 2) result *= square;
    square *= square;
  }
  store_integer(AT(out, i), result);
}

kernel void where(long count, TENSOR(condition), TENSOR(x), TENSOR(y), TENSOR(out)) {
  INDEX(i);
  assign(AT(out, i), load_integer(AT(condition, i)) ? AT(x, i) : AT(y, i));
}

// Each output has `length` terms, which follow one another in `x`.
kernel void reduce(long count, Operator op, TENSOR(x), long length, TENSOR(out)) {
  INDEX(i);
  const Element result = AT(out, i);
  if (is_float(result)) {
    double total = op == kAdd ? 0 : -INFINITY;
    for (long k = i * length; k < (i + 1) * length; ++k)
      total = combine_floats(op, total, load_float(AT(x, k)));
    store_float(result, total);
  } else {
    long total = op == kAdd ? 0 : LONG_MIN;
    for (long k = i * length; k < (i + 1) * length; ++k)
      total = combine_integers(op, total, load_integer(AT(x, k)));
    store_integer(result, total);
  }
}

kernel void cumsum(long count, TENSOR(x), long length, int exclusive, int reverse, TENSOR(out)) {
  INDEX(line);
  double float_total = 0;
  ulong integer_total = 0;
  for (long k = 0; k < length; ++k) {
    const long i = line * length + (reverse ? length - 1 - k : k);
    const Element term = AT(x, i);
    if (is_float(term)) {
      store_float(AT(out, i), exclusive ? float_total : float_total + load_float(term));
      float_total += load_float(term);
    } else {
      store_integer(AT(out, i), exclusive ? integer_total : integer_total + load_integer(term));
      integer_total += load_integer(term);
    }
  }
}

kernel void matmul(long count, TENSOR(x), Axis row, TENSOR(y), Axis column, TENSOR(out)) {
  INDEX(i);
  const Element a = AT(x, i), b = AT(y, i);
  if (is_float(a)) {
    double total = 0;
    for (long k = 0; k < row.length; ++k)
      total += (double)load_float(along(a, row, k)) * load_float(along(b, column, k));
    store_float(AT(out, i), total);
  } else {
    ulong total = 0;
    for (long k = 0; k < row.length; ++k)
      total += (ulong)load_integer(along(a, row, k)) * load_integer(along(b, column, k));
    store_integer(AT(out, i), total);
  }
}

kernel void check_range(long count, TENSOR(x), long low, long high, TENSOR(out), FAULT(outside)) {
  INDEX(i);
  const long value = load_integer(AT(x, i));
  if (value < low || value > high) REPORT(outside, value);
  store_integer(AT(out, i), max(low, min(value, high)));
}

// A negative index counts from the end.
bool is_inside(Axis axis, long index) { return index >= -axis.length && index < axis.length; }

Element pick(Element first, Axis axis, long index) {
  return along(first, axis, index < 0 ? index + axis.length : index);
}

// Element i of `arr` is the start of the line that index i picks from.
kernel void take(long count, TENSOR(arr), Axis axis, TENSOR(indices), TENSOR(out), FAULT(outside)) {
  INDEX(i);
  const long index = load_integer(AT(indices, i));
  if (is_inside(axis, index)) {
    assign(AT(out, i), pick(AT(arr, i), axis, index));
  } else {
    REPORT(outside, index);
  }
}

// One work-item puts a whole line's values, so two that have the same index cannot race.
kernel void put(long count, Operator op, TENSOR(indices), TENSOR(values), long length, TENSOR(out),
                Axis axis, FAULT(outside)) {
  INDEX(line);
  for (long i = line * length; i < (line + 1) * length; ++i) {
    const long index = load_integer(AT(indices, i));
    if (is_inside(axis, index)) {
      const Element target = pick(AT(out, i), axis, index);
      combine(target, op, target, AT(values, i));
    } else {
      REPORT(outside, index);
    }
  }
}

// A NaN is greater than any number.
bool is_less(Element a, Element b) {
  if (!is_float(a)) return load_integer(a) < load_integer(b);
  return !isnan(load_float(a)) && !(load_float(a) >= load_float(b));
}

// One pass of a stable merge sort. Each line has sorted runs of `width`, which merge in pairs: an
// element finds its new place by counting those of the other run that come before it.
kernel void merge(long count, TENSOR(x), TENSOR(order), long length, long width, int descending,
                  TENSOR(out), TENSOR(out_order)) {
  INDEX(i);
  const long k = i % length, line = i - k;
  const long own_run = k / width * width, other_run = own_run ^ width;
  const Element own = AT(x, i);
  long before = 0, limit = clamp(length - other_run, 0L, width);
  while (before < limit) {
    const long middle = (before + limit) / 2;
    const Element other = AT(x, line + other_run + middle);
    const bool is_first = descending ? is_less(own, other) : is_less(other, own);
    const bool is_last = descending ? is_less(other, own) : is_less(own, other);
    if (is_first || (!is_last && other_run < own_run)) {
      before = middle + 1;
    } else {
      limit = middle;
    }
  }
  const long place = line + min(own_run, other_run) + (k - own_run) + before;
  assign(AT(out, place), own);
  store_integer(AT(out_order, place), width == 1 ? k : load_integer(AT(order, i)));
}

kernel void gated_silu(long count, TENSOR(x), TENSOR(gate), float beta, TENSOR(out)) {
  INDEX(i);
  const double g = load_float(AT(gate, i));
  store_float(AT(out, i), load_float(AT(x, i)) * g / (1 + exp(-beta * g)));
}
