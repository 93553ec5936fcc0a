// What the kernels share: finding, reading and writing elements, and reporting a bad value. Floats
// are combined as double, and integers and bools as long. The PD_DTYPE_ names come from the
// compiler's options.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// The last work-group has items to spare.
#define INDEX(i)                   \
  const long i = get_global_id(0); \
  if (i >= count) return

typedef struct {
  global char* address;
  long dtype;
} Element;

// Finds the element of a row-major index.
Element locate(global char* buffer, const View* view, long index) {
  global char* address = buffer + view->offset;
  for (long d = view->rank - 1; d > 0; --d) {
    address += index % view->axes[d].length * view->axes[d].stride;
    index /= view->axes[d].length;
  }
  return (Element){address + index * view->axes[0].stride, view->dtype};
}

// A tensor is two parameters.
#define TENSOR(name) global char *name, View name##_view
#define AT(name, index) locate(name, &name##_view, index)

Element along(Element first, Axis axis, long steps) {
  return (Element){first.address + steps * axis.stride, first.dtype};
}

bool is_float(Element e) { return e.dtype == PD_DTYPE_FLOAT32; }

float load_float(Element e) { return *(global float*)e.address; }

long load_integer(Element e) {
  if (e.dtype == PD_DTYPE_BOOL) return *e.address != 0;
  return e.dtype == PD_DTYPE_INT32 ? *(global int*)e.address : *(global long*)e.address;
}

// The two stores convert to the element's dtype, by the rule for casts.
void store_integer(Element e, long value) {
  switch (e.dtype) {
    case PD_DTYPE_BOOL: *e.address = value != 0; break;
    case PD_DTYPE_INT32: *(global int*)e.address = value; break;
    case PD_DTYPE_INT64: *(global long*)e.address = value; break;
    default: *(global float*)e.address = value;
  }
}

void store_float(Element e, double value) {
  const double number = isnan(value) ? 0 : value;
  switch (e.dtype) {
    case PD_DTYPE_BOOL: *e.address = value != 0; break;
    case PD_DTYPE_INT32: *(global int*)e.address = convert_int_sat(number); break;
    case PD_DTYPE_INT64: *(global long*)e.address = convert_long_sat(number); break;
    default: *(global float*)e.address = value;
  }
}

void assign(Element to, Element from) {
  if (is_float(from)) {
    store_float(to, load_float(from));
  } else {
    store_integer(to, load_integer(from));
  }
}

// A comparison gives 0 or 1.
double combine_floats(Operator op, double a, double b) {
  switch (op) {
    case kAdd: return a + b;
    case kDivide: return a / b;
    case kEqual: return a == b;
    case kLess: return a < b;
    case kMaximum: return a > b || isnan(a) ? a : b;
    case kMultiply: return a * b;
    default: return b;
  }
}

// Integers wrap, which C promises only for unsigned ones.
long combine_integers(Operator op, long a, long b) {
  switch (op) {
    case kAdd: return (ulong)a + b;
    case kAnd: return a & b;
    case kDivide: return b == 0 ? 0 : b == -1 ? -(ulong)a : a / b;
    case kEqual: return a == b;
    case kLess: return a < b;
    case kMaximum: return max(a, b);
    case kMultiply: return (ulong)a * b;
    case kOr: return a | b;
    default: return b;
  }
}

void combine(Element to, Operator op, Element a, Element b) {
  if (is_float(a)) {
    store_float(to, combine_floats(op, load_float(a), load_float(b)));
  } else {
    store_integer(to, combine_integers(op, load_integer(a), load_integer(b)));
  }
}

// A fault is two parameters: the stream's record, and what to write there.
#define FAULT(name) global Fault *name##_record, Fault name
#define REPORT(name, value) report(name##_record, &name, value)

// The stream keeps its first fault until the host has waited for it.
void report(global Fault* record, const Fault* fault, long value) {
  if (atomic_cmpxchg(&record->code, 0, fault->code) != 0) return;
  *record = *fault;
  record->value = value;
}
