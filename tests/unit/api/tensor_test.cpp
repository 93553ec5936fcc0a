// A tensor's description, its storage and its LoD, through the C functions.
#include "support/support.hpp"

#include <random>

using namespace support;

namespace {

constexpr int64_t kBeyond32Bits = (int64_t{1} << 32) + 5;

using Sizes = std::vector<size_t>;

Sizes take_sizes(PD_List list) {
  Sizes sizes(static_cast<size_t*>(list.data), static_cast<size_t*>(list.data) + list.size);
  PD_DeleteInt64List(list);
  return sizes;
}

std::pair<Sizes, Sizes> lod_of(const Tensor& tensor) {
  PD_List data{};
  PD_List offset{};
  checked(PD_TensorGetLoD, tensor.handle(), &data, &offset);
  return {take_sizes(data), take_sizes(offset)};
}

void set_lod(const Tensor& tensor, Sizes data, Sizes offset) {
  checked(PD_TensorResetLoD, tensor.handle(), PD_List{data.size(), data.data()},
          PD_List{offset.size(), offset.data()});
}

void pass_lod(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  context.allocate<float>(out);
  out.share_lod_with(x);
}

}  // namespace

TEST_CASE("a blank tensor has no dtype, storage or place") {
  const Tensor blank;
  CHECK(checked(PD_TensorGetNumDims, blank.handle()) == 0);
  CHECK(checked(PD_TensorGetByteSize, blank.handle()) == 0);
  CHECK(checked(PD_TensorGetDataLayout, blank.handle()) == PD_LAYOUT_NCHW);
  CHECK_FALSE(checked(PD_TensorIsValid, blank.handle()));
  CHECK_FALSE(checked(PD_TensorIsInitialized, blank.handle()));
  CHECK_FALSE(checked(PD_TensorGetHolder, blank.handle()));
  CHECK_FALSE(checked(PD_TensorGetPlace, blank.handle()));
  CHECK_FAILS(checked(PD_TensorGetDataPointer, blank.handle()), INVALID_ARGUMENT, "no storage");
}

TEST_CASE("the getters and the view describe a strided tensor alike") {
  const Tensor base = counting({12});
  const Tensor x = base.as_strided({2, 3}, {-4, 1}, 20);
  PD_Tensor* handle = x.handle();
  CHECK(checked(PD_TensorGetPDDataType, handle) == PD_DTYPE_FLOAT32);
  CHECK(checked(PD_TensorGetElementCount, handle) == 6);
  CHECK(checked(PD_TensorGetNumDims, handle) == 2);
  CHECK(checked(PD_TensorGetNumStrides, handle) == 2);
  CHECK(checked(PD_TensorGetDim, handle, 1) == 3);
  CHECK(checked(PD_TensorGetStride, handle, 0) == -4);
  CHECK(checked(PD_TensorGetOffset, handle) == 20);
  CHECK(checked(PD_TensorGetByteSize, handle) == 28);
  CHECK(checked(PD_TensorGetDataPointer, handle) == base.data<float>() + 5);
  CHECK(checked(PD_TensorGetPlace, handle) == PD_GetPlaceAt(0));
  CHECK(checked(PD_TensorIsValid, handle));
  CHECK(x.view().size == sizeof(PD_TensorView));
  CHECK(x.view().data == base.data<float>() + 5);
  CHECK(x.view().flags == 0);
  CHECK(reinterpret_cast<uintptr_t>(base.raw_data()) % 64 == 0);
  CHECK(values(x) == Floats{5, 6, 7, 1, 2, 3});
  CHECK_FAILS(checked(PD_TensorGetDim, handle, 2), OUT_OF_RANGE, "index 2", "2 dims");
  CHECK_FAILS(checked(PD_TensorGetStride, handle, SIZE_MAX), OUT_OF_RANGE, "PD_TensorGetStride");
}

TEST_CASE("a dim, a stride and an offset above 2^32 survive set and get") {
  const int64_t big[] = {3, kBeyond32Bits};
  const int64_t steps[] = {-kBeyond32Bits * 2, 2};
  const Tensor x;
  checked(PD_TensorSetDims, x.handle(), 2, big);
  CHECK(checked(PD_TensorGetDim, x.handle(), 1) == kBeyond32Bits);
  CHECK(checked(PD_TensorGetStride, x.handle(), 0) == kBeyond32Bits);
  CHECK(checked(PD_TensorGetElementCount, x.handle()) == 3 * kBeyond32Bits);
  checked(PD_TensorSetStrides, x.handle(), 2, steps);
  checked(PD_TensorSetOffset, x.handle(), kBeyond32Bits);
  CHECK(checked(PD_TensorGetStride, x.handle(), 0) == steps[0]);
  CHECK(x.offset() == kBeyond32Bits);
}

TEST_CASE("new dims reset the strides, and the same dims keep them") {
  Tensor x = counting({2, 3}).permute({1, 0});
  pd::TensorMut(x).set_shape({3, 2});
  CHECK(strides(x) == Longs{1, 3});
  for (const size_t rank : {64, 9, 8, 1}) {
    Longs shape(rank, 1);
    shape[0] = 6;
    pd::TensorMut(x).set_shape(shape);
    CHECK(dims(x) == shape);
    CHECK(values(pd::call("add", {x, x})) == Floats{0, 2, 4, 6, 8, 10});
  }
}

TEST_CASE("bad shapes are refused and change nothing") {
  const pd::Place host = pd::Place::host();
  Tensor x = counting({2, 3});
  const pd::TensorMut edit = x;
  CHECK_FAILS(edit.set_shape({2, -1}), INVALID_ARGUMENT, "[2, -1]", "negative");
  CHECK_FAILS(edit.set_shape({0, kBeyond32Bits, kBeyond32Bits}), INVALID_ARGUMENT, "overflows");
  CHECK_FAILS(checked(PD_TensorSetDims, x.handle(), -1, nullptr), INVALID_ARGUMENT, "rank is -1");
  CHECK_FAILS(edit.set_strides({1}), INVALID_ARGUMENT, "1 strides", "rank 2");
  CHECK_FAILS(edit.set_offset(-4), INVALID_ARGUMENT, "-4 is negative");
  CHECK_FAILS(edit.set_dtype(static_cast<PD_DataType>(99)), WRONG_TYPE, "99");
  CHECK_FAILS(edit.set_layout(static_cast<PD_DataLayout>(99)), INVALID_ARGUMENT, "99");
  CHECK(dims(x) == Longs{2, 3});
  CHECK(values(x) == Floats{0, 1, 2, 3, 4, 5});

  CHECK_FAILS(Tensor(host, PD_DTYPE_INT8, {-3}), INVALID_ARGUMENT, "negative");
  CHECK_FAILS(Tensor("sim:0", PD_DTYPE_INT8, {INT64_MAX}), OUT_OF_MEMORY, "sim:0");
  const int64_t extreme[] = {INT64_MIN, INT64_MAX};
  CHECK_FAILS(checked(PD_NewTensorOn, nullptr, PD_DTYPE_INT8, 2, x.shape().data(), extreme),
              INVALID_ARGUMENT, "overflows");
}

TEST_CASE("a view outside its storage is refused before any kernel runs") {
  Tensor x = counting({6});
  CHECK_FAILS(x.as_strided({7}, {1}), INVALID_ARGUMENT, "outside its storage of 24 bytes");
  CHECK_FAILS(x.as_strided({6}, {1}, 1), INVALID_ARGUMENT, "outside");
  CHECK_FAILS(x.as_strided({2}, {-1}), INVALID_ARGUMENT, "outside");
  CHECK_FAILS(x.as_strided({3}, {INT64_MIN}), INVALID_ARGUMENT, "outside");
  CHECK_FAILS(x.as_strided({2}, {1}, INT64_MAX), INVALID_ARGUMENT, "outside");
  CHECK(values(x.as_strided({1, 1}, {INT64_MIN, INT64_MAX}, 20)) == Floats{5});
  CHECK(values(x.as_strided({0, 9}, {INT64_MIN, INT64_MAX}, INT64_MAX)).empty());

  pd::TensorMut(x).set_dtype(PD_DTYPE_FLOAT64);
  CHECK(x.view().data == nullptr);
  CHECK_FAILS(x.raw_data(), INVALID_ARGUMENT, "outside");
  CHECK_FAILS(pd::call("contiguous", {x}), INVALID_ARGUMENT, "input 'x'", "outside");
  CHECK_FAILS(x.copy_from(counting({6})), INVALID_ARGUMENT, "outside");
  CHECK_FAILS(x.to("sim:0"), INVALID_ARGUMENT, "outside");
  CHECK_FAILS(x.to_dlpack(), INVALID_ARGUMENT, "outside");
  pd::TensorMut(x).set_dtype(PD_DTYPE_FLOAT32);
  CHECK(values(x) == Floats{0, 1, 2, 3, 4, 5});
}

TEST_CASE("sharing takes the storage and the description, but not the LoD") {
  Tensor source = counting({2, 3}).slice(1, 1, 3);
  pd::TensorMut(source).set_layout(PD_LAYOUT_NHWC);
  set_lod(source, {0, 2, 0, 1, 2}, {0, 2, 5});
  Tensor target = counting({9});
  CHECK_FALSE(share_storage(source, target));
  pd::TensorMut(target).share_data_with(source);
  CHECK(share_storage(source, target));
  CHECK(target.layout() == PD_LAYOUT_NHWC);
  CHECK(lod_of(target) == std::pair(Sizes{}, Sizes{0}));

  pd::TensorMut(target).share_lod_with(source);
  source = Tensor();
  CHECK(values(target) == Floats{1, 2, 4, 5});
  CHECK_FAILS(set_lod(target, {1}, {0, 2}), OUT_OF_RANGE, "LoD level 0");
  CHECK(lod_of(target) == std::pair(Sizes{0, 2, 0, 1, 2}, Sizes{0, 2, 5}));
  pd::TensorMut(target).share_lod_with(source);
  CHECK(lod_of(target).first.empty());
}

TEST_CASE("LoD reaches a kernel and comes back, through conversions and the fallback") {
  load_cpp_plugin([](pd::Plugin& plugin) { plugin.kernel<pass_lod, float>("pass_lod"); });
  const ScopedEnv quiet("PDPLUG_FALLBACK", "allow");
  for (const pd::Place place : {pd::Place::host(), device("bare")}) {
    const Tensor x = counting({4}, place).slice(0, 0, 4, 2);
    set_lod(x, {0, 1, 2}, {0, 3});
    Tensor out = counting({2}, place);
    pd::call_into("pass_lod", {x}, {}, {out});
    CHECK(lod_of(out) == lod_of(x));
  }
}

TEST_CASE("a list of tensors is not taken for a tensor") {
  Tensor x = counting({2});
  const pd::TensorList list({x, x});
  PD_Tensor* handle = list.handle();
  CHECK(PD_TensorVectorToList(handle).size == 2);
  CHECK_FAILS(checked(PD_NewTensorList, &handle, 1), WRONG_TYPE, "cannot hold a list");
  CHECK_FAILS(checked(PD_TensorGetDataPointer, handle), WRONG_TYPE, "list");
  CHECK_FAILS(checked(PD_TensorSetDataType, handle, PD_DTYPE_INT8), WRONG_TYPE, "list");
  CHECK_FAILS(checked(PD_TensorSetDataLayout, handle, PD_LAYOUT_NHWC), WRONG_TYPE, "list");
  CHECK_FAILS(checked(PD_TensorShareDataWith, x.handle(), handle), WRONG_TYPE, "list");
  CHECK_FAILS(checked(PD_NewTensorAsStrided, handle, 0, nullptr, nullptr, 0), WRONG_TYPE, "list");
  CHECK(x.has_storage());
}

TEST_CASE("the caller's memory is released once, after its last view, and not on failure") {
  float data[2] = {1, 2};
  int releases = 0;
  const auto wrap = [&](int64_t dim, void* address, uint32_t flags) {
    const auto release = +[](void* count) { ++*static_cast<int*>(count); };
    return Tensor(checked(PD_NewTensorFromMemory, nullptr, PD_DTYPE_FLOAT32, 1, &dim, nullptr,
                          address, flags, release, &releases));
  };
  CHECK_FAILS(wrap(-2, data, 0), INVALID_ARGUMENT, "negative");
  CHECK_FAILS(wrap(2, nullptr, 0), INVALID_ARGUMENT, "null");
  CHECK_FAILS(wrap(2, data, PD_TENSOR_PINNED), INVALID_ARGUMENT, "flags");
  Tensor view = wrap(2, data, 0).slice(0, 1, 2);
  CHECK(view.data<float>() == data + 1);
  CHECK(releases == 0);
  view = Tensor();
  CHECK(releases == 1);
}

TEST_CASE("a handle that is set to memory is as a new one would be, whatever it was before") {
  alignas(8) static char memory[1 << 16];
  const Longs shapes[] = {{}, {1}, {3}, {2, 3}, {3, 2}, {0, 2}, Longs(9, 1)};
  std::mt19937 random(1);
  Tensor reused(pd::Place::host(), PD_DTYPE_INT8, {2});
  PD_DataType dtype = PD_DTYPE_FLOAT32;
  Longs dims{1};
  Longs strides;
  uint32_t flags = 0;
  for (int round = 0; round < 3000; ++round) {
    const auto sometimes = [&] { return random() % 6 == 0; };
    if (sometimes()) dtype = random() % 2 ? PD_DTYPE_FLOAT32 : PD_DTYPE_INT16;
    if (sometimes()) flags ^= PD_TENSOR_READ_ONLY;
    if (sometimes()) dims = shapes[random() % std::size(shapes)];
    strides.assign(sometimes() ? dims.size() : 0, static_cast<int64_t>(random() % 5) - 2);
    if (sometimes()) checked(PD_TensorSetDataLayout, reused.handle(), PD_LAYOUT_NHWC);
    if (sometimes()) checked(PD_TensorSetOffset, reused.handle(), 4);
    void* data = memory + 1024 + 4 * (random() % 100) + sometimes();
    const auto rank = static_cast<int64_t>(dims.size());
    const int64_t* steps = strides.empty() ? nullptr : strides.data();
    checked(PD_TensorSetMemory, reused.handle(), nullptr, dtype, rank, dims.data(), steps, data,
            flags);
    const Tensor fresh(checked(PD_NewTensorFromMemory, nullptr, dtype, rank, dims.data(), steps,
                               data, flags, nullptr, nullptr));
    const auto facts = [](const Tensor& tensor) {
      const PD_TensorView& view = *checked(PD_TensorGetView, tensor.handle());
      return std::tuple(view.data, view.offset, view.numel, view.dtype, view.flags,
                        tensor.shape().to_vector(), tensor.strides().to_vector(),
                        checked(PD_TensorGetByteSize, tensor.handle()),
                        checked(PD_TensorGetDataLayout, tensor.handle()));
    };
    CAPTURE(round);
    REQUIRE((facts(reused) == facts(fresh)));
  }
}

TEST_CASE("setting a handle to memory spares other tensors, and on failure the handle too") {
  float first[2] = {1, 2};
  float second[2] = {3, 4};
  int releases = 0;
  const int64_t two = 2;
  Tensor tensor(checked(
      PD_NewTensorFromMemory, nullptr, PD_DTYPE_FLOAT32, 1, &two, nullptr, second, 0U,
      +[](void* count) { ++*static_cast<int*>(count); }, &releases));
  const auto set = [&](void* data, int64_t dim = 2, uint32_t flags = 0) {
    checked(PD_TensorSetMemory, tensor.handle(), nullptr, PD_DTYPE_FLOAT32, 1, &dim, nullptr, data,
            flags);
  };
  set(first);
  CHECK(releases == 1);
  CHECK_FAILS(set(nullptr), INVALID_ARGUMENT, "null");
  CHECK_FAILS(set(second, -2), INVALID_ARGUMENT, "negative");
  CHECK_FAILS(set(second, 2, PD_TENSOR_PINNED), INVALID_ARGUMENT, "flags");
  CHECK_FAILS(set(reinterpret_cast<void*>(UINTPTR_MAX - 3)), INVALID_ARGUMENT, "address space");
  const Tensor view = tensor.slice(0, 1, 2);
  set(second);
  CHECK(view.slice(0, 0, 1).to_vector<float>() == std::vector<float>{2});
  CHECK(tensor.to_vector<float>() == std::vector<float>{3, 4});

  size_t values[] = {0, 2};
  checked(PD_TensorResetLoD, tensor.handle(), PD_List{2, values}, PD_List{2, values});
  set(first);
  PD_List data;
  PD_List starts;
  checked(PD_TensorGetLoD, tensor.handle(), &data, &starts);
  CHECK(take_sizes(data).empty());
  CHECK(take_sizes(starts) == Sizes{0});
}
