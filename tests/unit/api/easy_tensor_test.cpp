#include "support/support.hpp"

using namespace support;

TEST_CASE("a tensor is given a place, then a shape, then data") {
  Tensor x(pd::Place("cpu"));
  CHECK_FAILS(x.mutable_data<float>(), INVALID_ARGUMENT, "no shape yet", "reshape()");
  CHECK_FAILS(x.data<float>(), INVALID_ARGUMENT, "no data yet");
  x.reshape({2, 2});
  CHECK_FAILS(x.data<int32_t>(), INVALID_ARGUMENT, "no data yet");
  std::iota(x.mutable_data<int32_t>(), x.mutable_data<int32_t>() + 4, 5);
  CHECK(x.type() == PD_DTYPE_INT32);
  CHECK(x.size() == 4);
  CHECK(x.data<int32_t>()[3] == 8);
  CHECK(x.stream() == nullptr);
  CHECK_FAILS(x.data<float>(), WRONG_TYPE, "holds int32", "as float32");
  CHECK_FAILS(x.mutable_data<double>(), WRONG_TYPE, "holds int32", "as float64");
  CHECK_FAILS(x.reshape({-1}), INVALID_ARGUMENT, "negative");

  x.mutable_data<int32_t>("sim:1");
  CHECK(x.place() == pd::Place("sim:1"));
  CHECK(x.stream() == pd::current_stream("sim:1").handle);
  CHECK(values(x) == Floats{5, 6, 7, 8});

  x.reshape({3});
  CHECK_FALSE(x.has_storage());
  CHECK(x.mutable_data<double>() != nullptr);
  CHECK(x.place() == pd::Place("sim:1"));

  Tensor scalar;
  scalar.reshape({});
  *scalar.mutable_data<float>() = 3;
  CHECK(values(scalar) == Floats{3});
  CHECK_FAILS(Tensor::from<float>({1, 2}, {3}), INVALID_ARGUMENT, "2 values", "[3]");
}

TEST_CASE("reshaping to as many elements keeps the values in row-major order") {
  const Tensor base = counting({2, 3});
  Tensor row = base.slice(0, 1, 2);
  row.reshape({3});
  CHECK(share_storage(row, base));
  CHECK(values(row) == Floats{3, 4, 5});
  Tensor transposed = base.permute({1, 0});
  transposed.reshape({6});
  CHECK(values(transposed) == Floats{0, 3, 1, 4, 2, 5});
}

TEST_CASE("copy_to and cast always give new storage") {
  const Tensor x = counting({3});
  CHECK_FALSE(share_storage(x.copy_to("cpu"), x));
  CHECK_FALSE(share_storage(x.cast(PD_DTYPE_FLOAT32), x));
  CHECK(x.copy_to("sim:0").cast(PD_DTYPE_INT64).to_vector<int64_t>() == Longs{0, 1, 2});
}

TEST_CASE("slices follow Python") {
  const Tensor x = counting({5});
  CHECK(values(x.slice(0, 1, 4)) == Floats{1, 2, 3});
  CHECK(values(x.slice(-1, -2, 99)) == Floats{3, 4});
  CHECK(values(x.slice(0, 0, 5, 2)) == Floats{0, 2, 4});
  CHECK(values(x.slice(0, 99, -99, -2)) == Floats{4, 2, 0});
  CHECK(values(x.slice(0, 3, 0, -1)) == Floats{3, 2, 1});
  CHECK(values(x.slice(0, INT64_MAX, INT64_MIN, INT64_MIN)) == Floats{4});
  CHECK(values(x.slice(0, INT64_MIN, INT64_MAX, INT64_MAX)) == Floats{0});
  CHECK(values(x.slice(0, 4, -99, -1).slice(0, 1, 5, 2)) == Floats{3, 1});
  CHECK(x.slice(0, 3, 1).size() == 0);
  CHECK(counting({0}).slice(0, -1, -9, -1).size() == 0);
  CHECK_FAILS(x.slice(1, 0, 1), OUT_OF_RANGE, "axis 1", "[5]");
  CHECK_FAILS(x.slice(0, 0, 1, 0), INVALID_ARGUMENT, "step");
}

TEST_CASE("permuted and expanded views share storage and check their axes") {
  const Tensor x = counting({2, 1, 3});
  CHECK(values(x.permute({-1, 1, 0})) == Floats{0, 3, 1, 4, 2, 5});
  Tensor wide = x.expand({1, -1, 2, 3});
  CHECK(share_storage(wide, x));
  CHECK(values(wide) == Floats{0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5});
  CHECK_FAILS(wide.copy_from(counting({1, 2, 2, 3})), INVALID_ARGUMENT, "overlap itself");
  CHECK_FAILS(x.permute({0, 1}), INVALID_ARGUMENT, "do not match");
  CHECK_FAILS(x.permute({0, 1, -2}), INVALID_ARGUMENT, "twice");
  CHECK_FAILS(x.expand({4, 1, 3}), INVALID_ARGUMENT, "cannot expand");
  CHECK_FAILS(x.expand({3}), INVALID_ARGUMENT, "cannot expand");
  CHECK_FAILS(x.expand({-1, 2, 1, 3}), INVALID_ARGUMENT, "negative");
  CHECK_FAILS(x.as_strided({2}, {1, 1}), INVALID_ARGUMENT, "do not match");
}

TEST_CASE("each overload of `to` honours copy, the memory format and non_blocking") {
  using Overload = Tensor (*)(const Tensor&, const Tensor&, bool, bool, Tensor::Format);
  // Each asks for the place and dtype of `like`, as far as its parameters let it.
  const Overload overloads[] = {
      [](const Tensor& x, const Tensor& like, auto... rest) {
        return x.to(pd::TensorOptions().device(like.place()).dtype(like.dtype()), rest...);
      },
      [](const Tensor& x, const Tensor& like, auto... rest) {
        return x.to(like.dtype(), std::nullopt, like.place(), std::nullopt, rest...);
      },
      [](const Tensor& x, const Tensor& like, auto... rest) {
        return x.to(like.place(), like.dtype(), rest...);
      },
      [](const Tensor& x, const Tensor& like, auto... rest) { return x.to(like, rest...); },
      [](const Tensor& x, const Tensor& like, auto... rest) { return x.to(like.dtype(), rest...); },
  };
  const Sim sim;
  const Floats expected = values(counting({2, 3, 4, 5}));
  const Tensor x = counting({2, 3, 4, 5}, sim.first);
  const Tensor like(pd::Place::host(), PD_DTYPE_INT16, {});
  for (const Overload& to : overloads) {
    const bool takes_place = &to != &overloads[4];
    CAPTURE(&to - overloads);
    CHECK(share_storage(to(x, x, false, false, {}), x));
    CHECK_FALSE(share_storage(to(x, x, false, true, {}), x));
    for (const bool non_blocking : {false, true}) {
      const Tensor result = to(x, like, non_blocking, false, PD_FORMAT_CHANNELS_LAST);
      CHECK(result.dtype() == PD_DTYPE_INT16);
      CHECK(result.place() == (takes_place ? like.place() : sim.first));
      CHECK(result.is_pinned() == (non_blocking && takes_place));
      CHECK(strides(result) == Longs{60, 1, 15, 3});
      CHECK(values(result) == expected);
    }
  }
}

TEST_CASE("a requested memory format is always delivered") {
  const Tensor transposed = counting({2, 3}).permute({1, 0});
  CHECK(strides(transposed.contiguous()) == Longs{2, 1});
  CHECK(values(transposed.contiguous()) == Floats{0, 3, 1, 4, 2, 5});
  const Tensor last = counting({2, 3, 4, 5, 6}).contiguous(PD_FORMAT_CHANNELS_LAST_3D);
  CHECK(strides(last) == Longs{360, 1, 90, 18, 3});
  CHECK(share_storage(last.contiguous(PD_FORMAT_CHANNELS_LAST_3D), last));
  CHECK(strides(last.slice(2, 0, 4, 2).contiguous(PD_FORMAT_CHANNELS_LAST_3D)) ==
        Longs{180, 1, 90, 18, 3});
  CHECK_FAILS(last.contiguous(PD_FORMAT_CHANNELS_LAST), INVALID_ARGUMENT, "needs rank 4");
  CHECK_FAILS(transposed.contiguous(PD_FORMAT_CHANNELS_LAST_3D), INVALID_ARGUMENT, "needs rank 5");
  CHECK_FAILS(last.contiguous(static_cast<PD_MemoryFormat>(9)), INVALID_ARGUMENT,
              "no memory format");
}

TEST_CASE("by default a copy is packed in the source's order of dims") {
  const Tensor transposed = counting({4, 6}).permute({1, 0});
  CHECK(share_storage(transposed.slice(0, 0, 6, 2).to(), transposed));
  CHECK(strides(transposed.to("sim:0")) == Longs{1, 6});
  CHECK(strides(transposed.slice(0, 0, 6, 2).cast(PD_DTYPE_INT8)) == Longs{1, 3});
  CHECK(strides(counting({3}).expand({2, 3}).to("sim:0")) == Longs{3, 1});
}

TEST_CASE("`to` refuses options that contradict each other") {
  const Tensor x = counting({2}, "sim:0");
  const pd::TensorOptions options;
  CHECK_FAILS(x.to(options.memory_format(PD_FORMAT_CONTIGUOUS), false, false, PD_FORMAT_CONTIGUOUS),
              INVALID_ARGUMENT, "given both");
  CHECK_FAILS(x.to(options.layout(PD_LAYOUT_NHWC)), UNSUPPORTED, "cannot change the layout");
  CHECK_FAILS(x.to(options.pinned_memory(true)), INVALID_ARGUMENT, "only host memory");
  CHECK_FAILS(x.to(static_cast<PD_DataType>(99)), WRONG_TYPE, "99");
  CHECK_FAILS(checked(PD_NewTensorTo, x.handle(), nullptr, PD_DTYPE_INT8, PD_FORMAT_PRESERVE, 64),
              INVALID_ARGUMENT, "unknown flags 64");
  CHECK_FAILS(counting({3}).copy_from(x), INVALID_ARGUMENT, "[2]", "[3]");
}
