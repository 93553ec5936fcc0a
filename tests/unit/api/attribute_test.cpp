#include <cmath>

#include "support/support.hpp"

using namespace support;

namespace {

constexpr const char* kEveryKind =
    "(bool b = true, int i = -3, int64 l = 5000000000, float f = 0.5, double d = 1e300, "
    "str s = \"a, b\", Scalar n = 7, IntArray shape = [2, 3], DataType dtype = bfloat16, "
    "DataLayout layout = NHWC, Place place = cpu, bool[] bs = [true, false], int[] is = [], "
    "int64[] ls = [-5000000000], float[] fs = [1.5], double[] ds = [2.5, 3], "
    "str[] ss = [\"x\", y], Scalar[] ns = [1, 2.5, true]) -> ()";

// What the inference function and then the kernel received.
std::vector<std::string> received;

std::ostream& operator<<(std::ostream& out, pd::Scalar scalar) {
  return out << PD_DataTypeGetName(scalar.dtype()) << ":" << scalar.to<double>();
}

void infer_every_kind(bool b, int32_t i, int64_t l, float f, double d, std::string_view s,
                      pd::Scalar n, pd::IntArray shape, pd::DataType dtype, pd::DataLayout layout,
                      pd::Place place, pd::Span<bool> bs, pd::Span<int32_t> is,
                      pd::Span<int64_t> ls, pd::Span<float> fs, pd::Span<double> ds,
                      pd::Span<std::string_view> ss, pd::Span<pd::Scalar> ns) {
  std::ostringstream out;
  out << b << " " << i << " " << l << " " << f << " " << d << " " << s << " " << n << " " << shape
      << " " << PD_DataTypeGetName(dtype) << " " << PD_DataLayoutGetName(layout) << " " << place
      << " " << bs << is << ls << fs << ds << ss;
  for (const pd::Scalar item : ns) out << " " << item;
  received.push_back(out.str());
}

template <class Infer>
struct KernelLike;

template <class... Attributes>
struct KernelLike<void(Attributes...)> {
  static void run(pd::Context, Attributes... attributes) { infer_every_kind(attributes...); }
};

template <class T>
pd::Span<T> items_of(PD_List list) {
  return pd::Span<T>(static_cast<const T*>(list.data), list.size);
}

// The same, through the C getters of either context.
#define DEFINE_READER(name, Context)                                                           \
  void name(Context* c) {                                                                      \
    const PD_List bools = Context##ListBoolAttrAt(c, 11);                                      \
    const PD_List texts = Context##ListStringAttrAt(c, 16);                                    \
    const PD_List numbers = Context##ListScalarAttrAt(c, 17);                                  \
    const std::vector<std::string_view> ss(items_of<char*>(texts).begin(),                     \
                                           items_of<char*>(texts).end());                      \
    const std::vector<pd::Scalar> ns(items_of<PD_Scalar*>(numbers).begin(),                    \
                                     items_of<PD_Scalar*>(numbers).end());                     \
    PD_IntArray* shape = Context##IntArrayAttrAt(c, 7);                                        \
    infer_every_kind(Context##BoolAttrAt(c, 0), Context##Int32AttrAt(c, 1),                    \
                     Context##Int64AttrAt(c, 2), Context##FloatAttrAt(c, 3),                   \
                     Context##DoubleAttrAt(c, 4), Context##StringAttrAt(c, 5),                 \
                     pd::Scalar(Context##ScalarAttrAt(c, 6)),                                  \
                     pd::IntArray({items_of<int64_t>(PD_IntArrayGetDataPointer(shape)).data(), \
                                   PD_IntArrayGetElementCount(shape)}),                        \
                     Context##DataTypeAttrAt(c, 8), Context##DataLayoutAttrAt(c, 9),           \
                     pd::Place(Context##PlaceAttrAt(c, 10)), items_of<bool>(bools),            \
                     items_of<int32_t>(Context##ListInt32AttrAt(c, 12)),                       \
                     items_of<int64_t>(Context##ListInt64AttrAt(c, 13)),                       \
                     items_of<float>(Context##ListFloatAttrAt(c, 14)),                         \
                     items_of<double>(Context##ListDoubleAttrAt(c, 15)), ss, ns);              \
    PD_DeleteUInt8List(bools);                                                                 \
    PD_DeletePointerList(texts);                                                               \
    PD_DeletePointerList(numbers);                                                             \
  }
DEFINE_READER(infer_in_c, PD_InferMetaContext)
DEFINE_READER(run_in_c, PD_KernelContext)
#undef DEFINE_READER

void load_attribute_ops() {
  [[maybe_unused]] static const PD_PluginInfo& info = load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.op<infer_every_kind>((std::string("kinds_in_cpp") + kEveryKind).c_str());
    plugin.kernel<KernelLike<decltype(infer_every_kind)>::run>("kinds_in_cpp");
    PD_RegisterOp((std::string("kinds_in_c") + kEveryKind).c_str(), infer_in_c, 0);
    add_kernel(
        "kinds_in_c", {},
        {PD_ARG_TYPE_BOOL, PD_ARG_TYPE_INT32, PD_ARG_TYPE_INT64, PD_ARG_TYPE_FLOAT32,
         PD_ARG_TYPE_FLOAT64, PD_ARG_TYPE_STRING, PD_ARG_TYPE_SCALAR, PD_ARG_TYPE_INT_ARRAY,
         PD_ARG_TYPE_DATA_TYPE, PD_ARG_TYPE_DATA_LAYOUT, PD_ARG_TYPE_PLACE, PD_ARG_TYPE_LIST_BOOL,
         PD_ARG_TYPE_LIST_INT32, PD_ARG_TYPE_LIST_INT64, PD_ARG_TYPE_LIST_FLOAT32,
         PD_ARG_TYPE_LIST_FLOAT64, PD_ARG_TYPE_LIST_STRING, PD_ARG_TYPE_LIST_SCALAR},
        {}, run_in_c, PD_DTYPE_UNDEFINED);
  });
}

// What arrives, once it is known to be the same in both contexts and both languages.
std::string arriving(pd::Span<pd::Attr> attrs) {
  load_attribute_ops();
  received.clear();
  pd::call_into("kinds_in_c", {}, attrs, {});
  pd::call_into("kinds_in_cpp", {}, attrs, {});
  CHECK(received == std::vector<std::string>(4, received.at(0)));
  return received[0];
}

}  // namespace

TEST_CASE("every kind of attribute has a default") {
  CHECK(arriving({}) ==
        "1 -3 5000000000 0.5 1e+300 a, b int64:7 [2, 3] bfloat16 NHWC cpu "
        "[1, 0][][-5000000000][1.5][2.5, 3][x, y] int64:1 float64:2.5 bool:1");
}

TEST_CASE("every kind of attribute arrives as it was given") {
  const std::vector<double> reals{0.25, -1};
  const std::vector<const char*> words{"", "\"q\""};
  CHECK(arriving({{"ns", reals},
                  {"b", false},
                  {"i", INT32_MIN},
                  {"l", INT64_MAX},
                  {"f", 3},
                  {"d", -0.125},
                  {"s", "text"},
                  {"n", UINT64_MAX},
                  {"shape", 4},
                  {"dtype", PD_DTYPE_FLOAT8_E5M2},
                  {"layout", PD_LAYOUT_NCDHW},
                  {"place", "sim:1"},
                  {"bs", {0, 1}},
                  {"is", {1, -2}},
                  {"ls", Longs{}},
                  {"fs", {1, 2}},
                  {"ds", reals},
                  {"ss", words}}) ==
        "0 -2147483648 9223372036854775807 3 -0.125 text uint64:1.84467e+19 [4] float8_e5m2 NCDHW "
        "sim:1 [0, 1][1, -2][][1, 2][0.25, -1][, \"q\"] float64:0.25 float64:-1");
}

TEST_CASE("attributes may be given by position, or as typed text") {
  CHECK(contains(arriving({{nullptr, false}, {nullptr, 9}}), "0 9 5000000000"));
  CHECK(contains(arriving({pd::Attr::parsed("is", " (1, +2,) "), pd::Attr::parsed("ls", "3,4")}),
                 "[1, 2][3, 4]"));
  CHECK(contains(arriving({pd::Attr::parsed("f", "-inf"), pd::Attr::parsed("b", "False")}),
                 "0 -3 5000000000 -inf"));
}

TEST_CASE("an empty list suits any kind of list") {
  CHECK(contains(arriving({{"ss", Longs{}}, {"ds", std::vector<const char*>{}}}), "[1.5][][] "));
}

TEST_CASE("an attribute that does not fit is refused by name") {
  CHECK_FAILS(arriving({{"i", int64_t{1} << 31}}), INVALID_ARGUMENT, "op 'kinds_in_c'",
              "attribute 'i'", "int32");
  CHECK_FAILS(arriving({{"l", UINT64_MAX}}), INVALID_ARGUMENT, "does not fit in int64");
  CHECK_FAILS(arriving({{"is", {int64_t{1} << 40}}}), INVALID_ARGUMENT, "attribute 'is'", "int32");
  CHECK_FAILS(arriving({{"f", 1e300}}), INVALID_ARGUMENT, "does not fit in float32");
  CHECK_FAILS(arriving({{"i", 1.5}}), WRONG_TYPE, "expected an integer", "1.5");
  CHECK_FAILS(arriving({{"b", 2}}), WRONG_TYPE, "expected true or false");
  CHECK_FAILS(arriving({{"s", 2}}), WRONG_TYPE, "expected a string, got an integer");
  CHECK_FAILS(arriving({{"d", "2"}}), WRONG_TYPE, "expected a number, got a string");
  CHECK_FAILS(arriving({{"ss", {1}}}), WRONG_TYPE, "expected a list of strings");
  CHECK_FAILS(arriving({{"s", static_cast<const char*>(nullptr)}}), INVALID_ARGUMENT, "null");
  CHECK_FAILS(arriving({{"ls", pd::Shape(static_cast<int64_t*>(nullptr), 2)}}), INVALID_ARGUMENT,
              "null");
  CHECK_FAILS(arriving({{"dtype", static_cast<PD_DataType>(99)}}), WRONG_TYPE, "99");
  CHECK_FAILS(arriving({{"layout", "HWC"}}), INVALID_ARGUMENT, "unknown layout 'HWC'");
  CHECK_FAILS(arriving({{"place", "sim:7"}}), NOT_FOUND, "attribute 'place'", "sim:7");
  CHECK_FAILS(arriving({pd::Attr::parsed("is", "1,,2")}), WRONG_TYPE, "cannot read ''");
  CHECK_FAILS(arriving({{"shap", 1}}), WRONG_TYPE, "did you mean 'shape'");
  CHECK_FAILS(arriving({{nullptr, true}, {"b", true}}), WRONG_TYPE, "'b' is given twice");
  const Tensor x = counting({2});
  CHECK_FAILS(pd::call("cast", {x}), WRONG_TYPE, "attribute 'dtype'", "no default");
  CHECK_FAILS(pd::call("add", {x, x}, {{nullptr, 1}}), WRONG_TYPE, "too many attributes");
}

TEST_CASE("a bound op keeps its own copy of the attributes") {
  load_attribute_ops();
  auto text = std::make_unique<std::string>(2000, 'z');
  auto list = std::make_unique<Longs>(Longs{8, 9});
  const pd::BoundOp bound("kinds_in_cpp", pd::Place::host(), PD_DTYPE_UNDEFINED,
                          {{"s", text->c_str()}, {"ls", *list}});
  text.reset();
  list.reset();
  bound({}, {});
  CHECK(contains(received.back(), std::string(2000, 'z')));
  CHECK(contains(received.back(), "[8, 9]"));
}

TEST_CASE("an attribute whose kind was left unset is refused") {
  PD_Attr attr{};
  attr.value.f = 3;
  CHECK_FAILS(checked(PD_NewBoundOp, "scale", nullptr, PD_DTYPE_FLOAT32, &attr, size_t{1}),
              WRONG_TYPE, "'scale'", "kind is unset");
}

TEST_CASE("the catalog gives an op's signature, arguments and defaults") {
  const PD_OpInfo& op = *checked(PD_GetOp, "fill");
  CHECK(std::string(op.signature) == "fill(Tensor x, Scalar value = 0) -> (Tensor out)");
  REQUIRE(std::vector{op.input_count, op.attr_count, op.output_count} ==
          std::vector<size_t>{1, 1, 1});
  CHECK(op.args[0]->default_value == nullptr);
  CHECK(op.args[1]->kind == PD_ARG_TYPE_SCALAR);
  CHECK(std::string(op.args[1]->default_value) == "0");
  CHECK(std::string(op.args[2]->name) == "out");

  load_c_plugin([](CustomRuntimeParams*) {
    PD_KernelArgumentType kinds[] = {PD_ARG_TYPE_TENSOR, PD_ARG_TYPE_LIST_INT32};
    PD_RegisterOperator("positional", 1, kinds, 1, kinds + 1, 1, kinds, nullptr);
  });
  CHECK(std::string(checked(PD_GetOp, "positional")->signature) ==
        "positional(Tensor x0, int[] attr0) -> (Tensor out0)");
}

TEST_CASE("a scalar converts as the cast op would") {
  static std::vector<long double> got;
  load_c_plugin([](CustomRuntimeParams*) {
    const auto read = [](PD_KernelContext* context) {
      PD_Scalar* s = PD_KernelContextScalarAttrAt(context, 0);
      const auto keep = [](auto... each) { got = {static_cast<long double>(each)...}; };
      keep(PD_ScalarGetBoolData(s), PD_ScalarGetInt8Data(s), PD_ScalarGetUInt8Data(s),
           PD_ScalarGetInt16Data(s), PD_ScalarGetUInt16Data(s), PD_ScalarGetInt32Data(s),
           PD_ScalarGetUInt32Data(s), PD_ScalarGetInt64Data(s), PD_ScalarGetUInt64Data(s));
      if (PD_ScalarGetFloat64Data(s) == PD_ScalarGetFloat32Data(s))
        got.push_back(PD_ScalarGetFloat32Data(s));
    };
    add_kernel("read_scalar", {}, {PD_ARG_TYPE_SCALAR}, {}, read, PD_DTYPE_UNDEFINED);
  });
  const auto converts = [](pd::Attr value, const std::vector<long double>& expected) {
    pd::call_into("read_scalar", {}, {value}, {});
    return got == expected;
  };
  CHECK(converts({nullptr, 256}, {1, 0, 0, 256, 256, 256, 256, 256, 256, 256}));
  CHECK(converts({nullptr, -1}, {1, -1, 255, -1, 65535, -1, UINT32_MAX, -1, UINT64_MAX, -1}));
  CHECK(converts({nullptr, -200.75}, {1, -128, 0, -200, 0, -200, 0, -200, 0, -200.75}));
  CHECK(converts({nullptr, 1e30},
                 {1, 127, 255, 32767, 65535, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX}));
  CHECK(converts({nullptr, NAN}, {1, 0, 0, 0, 0, 0, 0, 0, 0}));
}
