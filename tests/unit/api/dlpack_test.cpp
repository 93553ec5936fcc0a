#include <malloc.h>

#include <thread>

#include "support/foreign.hpp"

using namespace support;

TEST_CASE("an import without strides is row-major, in both forms") {
  Foreign source({2, 3});
  CHECK(strides(source.import()) == Longs{3, 1});
  CHECK(source.deletions == 1);

  DLManagedTensor legacy{source.described(), &source, [](DLManagedTensor* self) {
                           ++static_cast<Foreign*>(self->manager_ctx)->deletions;
                         }};
  CHECK(Tensor::from_dlpack(&legacy).data<float>() == source.buffer);
  CHECK(source.deletions == 2);
  legacy.deleter = nullptr;
  CHECK(values(Tensor::from_dlpack(&legacy)) == Floats{0, 1, 2, 3, 4, 5});
}

TEST_CASE("a byte offset and a negative stride survive import and export") {
  for (const int64_t stride : {1, -1}) {
    Foreign source({3}, {stride});
    source.described().byte_offset = 8;
    const Floats expected = stride > 0 ? Floats{2, 3, 4} : Floats{2, 1, 0};
    DLManagedTensorVersioned* exported = source.import().to_dlpack();
    const DLTensor& out = exported->dl_tensor;
    CHECK(exported->version.major == 1);
    CHECK(static_cast<void*>(static_cast<char*>(out.data) + out.byte_offset) == source.buffer + 2);
    CHECK(out.strides[0] == stride);
    CHECK(source.deletions == 0);
    CHECK(values(Tensor::from_dlpack(exported)) == expected);
    CHECK(source.deletions == 1);
  }
}

TEST_CASE("an empty tensor is imported and exported with null data") {
  Foreign source({0, 3});
  source.described().data = nullptr;
  CHECK(dims(source.import().to("sim:0")) == Longs{0, 3});
  CHECK(source.deletions == 1);
  DLManagedTensor* exported = counting({0, 3}).to_dlpack_legacy();
  CHECK(exported->dl_tensor.data == nullptr);
  CHECK(exported->dl_tensor.strides != nullptr);
  exported->deleter(exported);
}

TEST_CASE("any imported bool byte but 0 is true") {
  uint8_t bytes[] = {0, 1, 2};
  Foreign source({3});
  source.described().data = bytes;
  source.described().dtype = {kDLBool, 8, 1};
  for (const char* place : {"cpu", "sim:0"})
    CHECK(source.import().to(place).cast(PD_DTYPE_INT64).to_vector<int64_t>() == Longs{0, 1, 1});
}

TEST_CASE("read-only memory is never written, and stays read-only") {
  Foreign source({3});
  source.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  Tensor x = source.import();
  const pd::BoundOp add("add", pd::Place::host(), PD_DTYPE_FLOAT32);
  CHECK_FAILS(x.mutable_data<float>(), READ_ONLY, "read-only");
  CHECK_FAILS(x.slice(0, 0, 1).copy_from(counting({1})), READ_ONLY, "read-only");
  CHECK_FAILS(add({x, x}, {x}), READ_ONLY, "output 'out'", "read-only");
  CHECK_FAILS(
      pd::call_into("strided_copy", {filled(9, {1})}, {{"dims", {1}}, {"out_stride", {1}}}, {x}),
      READ_ONLY, "read-only");
  CHECK_FAILS(x.to_dlpack_legacy(), READ_ONLY, "legacy");
  CHECK(values(x) == Floats{0, 1, 2});
  DLManagedTensorVersioned* exported = x.to_dlpack();
  CHECK(exported->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
  CHECK(Tensor::from_dlpack(exported).is_read_only());
  CHECK_FALSE(x.copy_to("cpu").is_read_only());
}

TEST_CASE("an export that was edited comes back as edited") {
  const Tensor x = counting({4});
  DLManagedTensorVersioned* exported = x.to_dlpack();
  exported->flags |= DLPACK_FLAG_BITMASK_READ_ONLY;
  CHECK(Tensor::from_dlpack(exported).is_read_only());

  exported = x.to_dlpack();
  exported->dl_tensor.shape[0] = 2;
  const Tensor shortened = Tensor::from_dlpack(exported);
  CHECK(shortened.size() == 2);

  exported = x.to_dlpack();
  exported->dl_tensor.strides[0] = 0;
  CHECK(values(Tensor::from_dlpack(exported)) == Floats{0, 0, 0, 0});

  const pd::Place cdev = device("cdev");
  exported = x.to_dlpack();
  int32_t type = 0;
  checked(PD_PlaceToDLPack, cdev.handle(), &type, &exported->dl_tensor.device.device_id);
  exported->dl_tensor.device.device_type = static_cast<DLDeviceType>(type);
  CHECK(Tensor::from_dlpack(exported).place() == cdev);
}

TEST_CASE("an export of any rank has its own dims, and is checked again if they are edited") {
  for (const size_t rank : {1, 8, 9, PD_MAX_RANK}) {
    CAPTURE(rank);
    Longs shape(rank, 1);
    shape.back() = 4;
    const Tensor x = counting(shape);
    CHECK(dims(Tensor::from_dlpack(x.to_dlpack())) == shape);

    DLManagedTensorVersioned* exported = x.to_dlpack();
    DLTensor& described = exported->dl_tensor;
    described.shape[rank - 1] = 5;
    CHECK(dims(x) == shape);
    CHECK_FAILS(checked(PD_NewTensorFromDLPack, exported), INVALID_ARGUMENT, "outside its storage");
    described.shape[rank - 1] = 4;
    described.dtype.bits = 64;
    CHECK_FAILS(checked(PD_NewTensorFromDLPack, exported), INVALID_ARGUMENT, "outside its storage");
    described.dtype.bits = 32;
    described.shape[rank - 1] = 2;
    described.strides[rank - 1] = 3;
    CHECK(values(Tensor::from_dlpack(exported)) == Floats{0, 3});
  }
}

TEST_CASE("a layout does not pass through DLPack") {
  const Tensor x = counting({1, 2, 2, 3});
  checked(PD_TensorSetDataLayout, x.handle(), PD_LAYOUT_NHWC);
  CHECK(Tensor::from_dlpack(x.to_dlpack()).layout() == PD_LAYOUT_NCHW);
}

TEST_CASE("an export keeps its storage until its deleter runs, on any thread") {
  Foreign source({3});
  DLManagedTensorVersioned* exported = source.import().to_dlpack();
  CHECK(source.deletions == 0);
  std::thread([exported] { exported->deleter(exported); }).join();
  CHECK(source.deletions == 1);
}

TEST_CASE("a refused import leaves the source with its owner") {
  const auto import_after = [](void (*spoil)(Foreign&)) {
    Foreign source({2, 3}, {3, 1});
    spoil(source);
    try {
      source.import();
    } catch (const pd::Error&) {
      CHECK(source.deletions == 0);
      throw;
    }
  };
  import_after([](Foreign& f) { f.managed.version = {1, 99}; });
  CHECK_FAILS(import_after([](Foreign& f) { f.managed.version = {2, 0}; }), UNSUPPORTED,
              "version 2.0");
  CHECK_FAILS(import_after([](Foreign& f) { f.described().dtype.lanes = 4; }), UNSUPPORTED,
              "4 lanes");
  CHECK_FAILS(import_after([](Foreign& f) { f.described().dtype = {kDLUInt, 1, 1}; }), UNSUPPORTED,
              "1 bits");
  CHECK_FAILS(import_after([](Foreign& f) { f.described().device = {kDLVulkan, 0}; }), UNSUPPORTED,
              "type 7");
  CHECK_FAILS(import_after([](Foreign& f) { f.described().shape = nullptr; }), INVALID_ARGUMENT,
              "null");
  CHECK_FAILS(import_after([](Foreign& f) { f.described().data = nullptr; }), INVALID_ARGUMENT,
              "null");
  CHECK_FAILS(import_after([](Foreign& f) { f.shape[0] = -2; }), INVALID_ARGUMENT, "negative");
  CHECK_FAILS(import_after([](Foreign& f) { f.strides[0] = INT64_MAX; }), INVALID_ARGUMENT,
              "overflows");
  CHECK_FAILS(import_after([](Foreign& f) { f.described().byte_offset = UINT64_MAX; }),
              INVALID_ARGUMENT, "address space");
}

TEST_CASE("each dtype has DLPack's code and width") {
  const std::pair<std::string_view, uint8_t> families[] = {{"bool", kDLBool},
                                                           {"uint", kDLUInt},
                                                           {"int", kDLInt},
                                                           {"bfloat", kDLBfloat},
                                                           {"complex", kDLComplex},
                                                           {"float8_e4m3fn", kDLFloat8_e4m3fn},
                                                           {"float8_e5m2", kDLFloat8_e5m2},
                                                           {"float", kDLFloat}};
  const auto check_dtype = [&](PD_DataType dtype, std::string_view name, int size) {
    const auto* family = families;
    while (name.substr(0, family->first.size()) != family->first) ++family;
    DLTensor filled{};
    checked(PD_TensorFillDLTensor, pd::Tensor(pd::Place::host(), dtype, {1}).handle(), &filled);
    CHECK(filled.dtype.code == family->second);
    CHECK(filled.dtype.bits == 8 * size);
    CHECK(checked(PD_DataTypeFromDLPack, filled.dtype.code, filled.dtype.bits, 1) == dtype);
  };
#define CHECK_ROW(dtype, name, size) check_dtype(dtype, name, size);
  PD_FOR_EACH_DTYPE(CHECK_ROW)
#undef CHECK_ROW
  for (const DLDataType unknown : {DLDataType{kDLFloat, 33, 1}, {kDLInt, 248, 1}, {255, 8, 1}}) {
    CHECK_FAILS(checked(PD_DataTypeFromDLPack, unknown.code, unknown.bits, unknown.lanes),
                UNSUPPORTED, "not supported");
  }
}

TEST_CASE("each place has a DLPack device of its own") {
  load_c_plugin([](CustomRuntimeParams* params) {
    add_device(params, "opencl");
    PD_DeviceExtension extension{};
    extension.size = sizeof extension;
    extension.dlpack_device_type = kDLOpenCL;
    PD_RegisterDeviceExtension(&extension);
  });
  const std::pair<pd::Place, int32_t> cases[] = {{"cpu", kDLCPU},
                                                 {"sim:0", kDLExtDev},
                                                 {"sim:1", kDLExtDev},
                                                 {device("bare"), kDLExtDev},
                                                 {"opencl", kDLOpenCL}};
  for (const auto& [place, expected] : cases) {
    int32_t type = -1;
    int32_t id = -1;
    checked(PD_PlaceToDLPack, place.handle(), &type, &id);
    CHECK(type == expected);
    CHECK(checked(PD_PlaceFromDLPack, type, id) == place.handle());
    const Tensor owner = counting({2, 2}, place);
    Foreign source({});
    source.point_at(owner);
    CHECK(values(source.import()) == Floats{0, 1, 2, 3});
  }
}

TEST_CASE("a million DLPack round trips leave memory flat") {
  Tensor x = counting({2, 3});
  Foreign source({3});
  const auto go_round = [&](int times) {
    for (int i = 0; i < times; ++i) {
      x = i % 2 == 0 ? Tensor::from_dlpack(x.to_dlpack())
                     : Tensor::from_dlpack(x.to_dlpack_legacy());
      if (i % 10 == 0) source.import();
    }
  };
  go_round(1000);
  const size_t before = mallinfo2().uordblks;
  // The sanitizers keep a heap of their own, and find a leak in far fewer trips.
  const int trips = SANITIZED ? 10'000 : 1'000'000;
  go_round(trips);
  CHECK(mallinfo2().uordblks < before + 65536);
  CHECK(source.deletions == 100 + trips / 10);
  CHECK(values(x) == Floats{0, 1, 2, 3, 4, 5});
}
