// A host in C++:  cpp_host FOLDER_OF_PLUGINS
#include <pdplug/pdplug.hpp>

#include <cstring>

#include "expect.h"

namespace {

using Floats = std::vector<float>;

#define FAILS(statement, CODE, text)                                            \
  try {                                                                         \
    (void)(statement);                                                          \
    EXPECT(!#statement);                                                        \
  } catch (const pd::Error& error) {                                            \
    EXPECT(error.code() == PD_ERROR_##CODE && std::strstr(error.what(), text)); \
  }

pd::Tensor six(pd::Place place = pd::Place::host()) {
  return pd::Tensor::from<float>({1, 2, 3, 4, 5, 6}, {2, 3}, place);
}
Floats values(const pd::Tensor& tensor) { return tensor.cast(PD_DTYPE_FLOAT32).to_vector<float>(); }

void numbers() {
  static_assert(pd::dtype_of<const pd::float16> == PD_DTYPE_FLOAT16 &&
                pd::size_of(PD_DTYPE_INT16) == 2);
  static_assert(pd::is_small_float<pd::float8_e5m2> && pd::is_complex<pd::Complex<double>>);
  static_assert(std::is_same_v<pd::Type<pd::complex128::value_type>::type, double>);
  EXPECT(pd::name_of(PD_DTYPE_BFLOAT16) == std::string("bfloat16"));
  EXPECT(pd::visit_dtype(PD_DTYPE_COMPLEX64,
                         [](auto tag) { return sizeof(typename decltype(tag)::type); }) == 8);
  EXPECT(pd::convert<int8_t>(300.5F) == 127 && pd::convert<pd::float8_e4m3fn>(1e6) == 448);
  EXPECT(pd::bfloat16(pd::float16::from_bits(0x3c00)).bits == pd::bfloat16::Bits{0x3f80});
  const pd::complex64 z(1, 2);
  EXPECT(z * z + z == pd::complex64(-2, 6) && z != pd::complex64(z.real) && pd::load(&z).imag == 2);
  const int64_t dims[] = {2, 3};
  const pd::Shape shape(dims, 2);
  EXPECT(shape == pd::Span<int64_t>(dims) && shape != pd::Shape() && pd::Shape().empty());
  EXPECT(shape[1] == 3 && shape.end() - shape.begin() == 2 &&
         shape.to_vector().size() == shape.size());
  FAILS(pd::require(false, shape, PD_DTYPE_INT8), INVALID_ARGUMENT, "[2, 3]int8");
  FAILS(throw pd::Error(PD_ERROR_KERNEL, "mine"), KERNEL, "mine");
}

void places() {
  const pd::Place place(std::string("old_cpp:1"));
  EXPECT(place == "old_cpp:1" && place != pd::Place::host() && place == pd::Place(place.handle()));
  EXPECT(!place.is_host() && place.id() == 1 && place.description() == std::string("card 1"));
  EXPECT(pd::places()[0].name() == std::string("cpu") && place.memory_stats().device_free == 1025);
  place.empty_cache();
  FAILS(pd::fail(PD_ERROR_DEVICE, place), DEVICE, "old_cpp:1");
  FAILS(pd::Place("nowhere"), NOT_FOUND, "nowhere");
}

void tensors() {
  pd::Tensor x = six();
  EXPECT(x.dtype() == x.type() && x.rank() == 2 && x.size() == 6 &&
         x.strides() == pd::Shape({3, 1}));
  EXPECT(x.is_contiguous() && !x.is_read_only() && !x.is_pinned() && x.has_storage() &&
         !x.stream());
  EXPECT(x.layout() == PD_LAYOUT_NCHW && x.raw_data() == x.view().data && x.data<float>()[5] == 6);
  EXPECT(values(x.slice(-1, 2, 0, -1)) == Floats{3, 2, 6, 5} && x.slice(0, 1, 2).offset() == 12);
  EXPECT(values(x.permute({1, 0}).contiguous()) == Floats{1, 4, 2, 5, 3, 6});
  EXPECT(x.expand({4, -1, 3}).size() == 24 && values(x.as_strided({2}, {4})) == Floats{1, 5});
  EXPECT(values(x.as_strided({1}, {1}, 8)) == Floats{3});
  EXPECT(pd::Tensor::from_dlpack(x.to_dlpack()).raw_data() == x.raw_data());
  EXPECT(pd::Tensor::from_dlpack(x.to_dlpack_legacy()).raw_data() == x.raw_data());
  EXPECT(pd::checked(PD_TensorGetByteSize, pd::Tensor(six().release()).handle()) >= 24);
  FAILS(x.data<double>(), WRONG_TYPE, "");

  pd::Tensor y(pd::Place("old_cpp"));
  y.reshape({3, 2});
  EXPECT(y.mutable_data<float>() && y.place() == "old_cpp:0");
  x.reshape({3, 2});
  y.copy_from(x, true);
  EXPECT(y.mutable_data<float>(pd::Place::host())[3] == 4);

  pd::Tensor blank;
  const pd::TensorMut out = blank;
  out.share_data_with(x);
  out.share_lod_with(pd::TensorRef(x.handle()));
  out.set_shape({2});
  out.set_strides({2});
  out.set_offset(4);
  out.set_dtype(PD_DTYPE_FLOAT32);
  out.set_layout(PD_LAYOUT_NHWC);
  pd::TensorMut(blank.handle()).copy_from(pd::Tensor::from<int8_t>({7, 8}, {2}), false);
  *out.mutable_data<float>() += 10;
  EXPECT(values(x) == Floats{1, 17, 3, 8, 5, 6} && pd::TensorRef(out).place().is_host());
  y = pd::Tensor(pd::Place::host(), PD_DTYPE_INT8, {5});
  EXPECT(y.size() == 5);
}

void conversions() {
  const pd::Tensor x = six();
  const pd::Place place = "old_cpp:1";
  const pd::DataType half = PD_DTYPE_FLOAT16;
  const pd::MemoryFormat packed = PD_FORMAT_CONTIGUOUS;
  const pd::Tensor like = x.to(place, half);
  const auto options = pd::TensorOptions().dtype(half).layout(PD_LAYOUT_STRIDED).device(place);
  for (const pd::Tensor& y :
       {x.to(options.pinned_memory(false).memory_format(packed)), x.to(options, true, true, packed),
        x.to(half, std::nullopt, place, std::nullopt), x.to(like), x.to(like, true, true, packed),
        x.to(half, pd::DataLayout{PD_LAYOUT_ANY}, place, false, true, true, pd::Tensor::Format()),
        x.to(place, half, true, true, packed), x.to(half).to(place),
        x.to(half, false, true, packed).to("old_cpp:0").copy_to(place)}) {
    EXPECT(y.place() == place && y.dtype() == half && values(y.to("cpu")) == values(x));
  }
  EXPECT(x.to().raw_data() == x.raw_data() && x.contiguous(packed).raw_data() == x.raw_data());
}

void calls() {
  const pd::Tensor x = six("old_cpp");
  EXPECT(values(pd::call("axpy", {x, x}, {{"a", 2}})) == Floats{3, 6, 9, 12, 15, 18});
  pd::Tensor small = six().to(x.place(), PD_DTYPE_BFLOAT16);
  const pd::BoundOp twice("axpy", x.place(), small.dtype(), {{"a", 2.0}});
  twice({small, nullptr}, {pd::TensorMut(small)});
  twice({small.slice(0, 0, 1), nullptr}, {small.slice(0, 1, 2)});
  EXPECT(values(small.to("cpu")) == Floats{2, 4, 6, 4, 8, 12});
  FAILS(pd::call("axpy", {x, nullptr}, {{"a", -1}}), OUT_OF_RANGE, "a is -1 for float32[2, 3]");
  FAILS(pd::call("axpy", {x, x.slice(0, 0, 1)}), INVALID_ARGUMENT, "y differs from [2, 3]");

  const std::vector<double> doubles{15.25};
  const std::vector<const char*> strings{"a", "abc"};
  const std::vector<int64_t> ints{12};
  pd::Tensor echoed(pd::Place::host(), PD_DTYPE_FLOAT64, {18});
  pd::call_into("cpp_echo", {},
                {{"a", true},
                 {"b", -2},
                 {"c", 3U},
                 {"d", 0.5F},
                 pd::Attr::parsed("e", "0.25"),
                 {"f", "seven!!"},
                 {"g", 2.5},
                 {"h", {1, 9}},
                 {"i", PD_DTYPE_FLOAT64},
                 {"j", PD_LAYOUT_NHWC},
                 {"k", "old_cpp:1"},
                 pd::Attr::parsed("l", "false,true"),
                 {"m", ints},
                 {"p", doubles},
                 {"q", strings}},
                {echoed}, pd::Place::host());
  EXPECT(values(echoed) ==
         Floats{1, -2, 3, 0.5, 0.25, 7, 2, 9, 12, 1, 1, 1, 12, 13, 14.5, 15.25, 3, 9});

  const pd::Tensor host = six(), other = six();
  pd::Tensor first, second, count;
  const pd::TensorList inputs({other, host}), outputs({first, second});
  pd::call_into("pass_on", {inputs, inputs}, {}, {outputs, count});
  EXPECT(values(second) == values(host) && *count.data<int64_t>() == 4);
  pd::call_into("pass_on", {inputs, nullptr}, {}, {outputs, nullptr});
}

void streams() {
  const pd::Place place = "old_cpp:1";
  pd::Stream first(place);
  const pd::Stream second(place);
  const pd::Event event(place);
  pd::Tensor x = six(place);
  {
    const pd::StreamScope scope(first);
    EXPECT(pd::current_stream(place).handle == first.handle() && x.stream() == first.handle());
    x = pd::call("add", {x, x});
  }
  event.record(first);
  second.wait(event);
  EXPECT(!event.is_done() && !first.is_done() && event.place() == second.place() && event.handle());
  second.synchronize();
  EXPECT(event.is_done() && values(x).back() == 12);
  const pd::StreamRef usual{place};
  usual.wait(event);
  usual.synchronize();
  event.synchronize();
  place.synchronize();
  EXPECT(usual.is_done() && usual.place == place);
  first = pd::Stream(place);
}

void paddle_names() {
  const pd::Tensor x = six("old_paddle");
  const pd::Tensor half = six().to(x.place(), PD_DTYPE_FLOAT16);
  EXPECT(values(pd::call("multiply", {half, half})) == Floats{1, 4, 9, 16, 25, 36});
  FAILS(pd::call("multiply", {x, x.slice(0, 0, 1)}), KERNEL, "no broadcast of 6 elements");
  const pd::Tensor total = pd::call(
      "total", {x, nullptr, pd::TensorList({x, x})},
      {{"attr0", 0.5}, {"attr1", {1, 10}}, {"attr2", "abc"}, {"attr3", {100}}, {"attr4", "cpu"}});
  EXPECT(values(total) == Floats{115.5});
}

}  // namespace

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  for (const std::string name : {"old_cpp", "old_paddle"}) {
    const PD_PluginInfo& plugin = pd::load_plugin(argv[1] + ("/libpdplug_" + name + ".so"));
    EXPECT(plugin.device_type == name && plugin.set_aside_count == 0);
  }
  numbers();
  places();
  tensors();
  conversions();
  calls();
  streams();
  paddle_names();
  puts("ok");
}
