#include "provider/memory.hpp"

#include <mutex>
#include <unordered_map>

namespace pd::onnx {
namespace {

// As a GPU's, the memory would be passed to other libraries as CUDA's.
constexpr OrtMemoryInfoDeviceType kMemoryType = OrtMemoryInfoDeviceType_NPU;

// `Alloc` has no status, and ONNX Runtime may go on with its null result. So the cause is kept
// until a tensor with no memory is met.
std::string& allocation_failure() {
  thread_local std::string message;
  return message;
}

// pdplug's cache stands behind it, so ONNX Runtime's arena is not needed.
class Allocator : public OrtAllocator {
 public:
  explicit Allocator(Place place) : OrtAllocator{}, place_(place), memory_(describe_memory(place)) {
    version = kApiVersion;
    Alloc = Reserve = [](OrtAllocator* self, size_t bytes) {
      return static_cast<Allocator*>(self)->allocate(bytes);
    };
    Free = [](OrtAllocator* self, void* address) { static_cast<Allocator*>(self)->free(address); };
    Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
      return static_cast<const Allocator*>(self)->memory_;
    };
  }

 private:
  void* allocate(size_t bytes) {
    if (bytes == 0) return nullptr;
    try {
      Tensor block(place_, PD_DTYPE_UINT8, {static_cast<int64_t>(bytes)});
      void* address = block.view().data;
      const std::lock_guard lock(mutex_);
      blocks_.emplace(address, std::move(block));
      return address;
    } catch (const std::exception& error) {
      allocation_failure() = error.what();
      return nullptr;
    }
  }

  void free(void* address) {
    const std::lock_guard lock(mutex_);
    blocks_.erase(address);
  }

  Place place_;
  Ort::MemoryInfo memory_;
  std::mutex mutex_;
  std::unordered_map<void*, Tensor> blocks_;
};

Place checked_place_of(const OrtMemoryDevice* memory) {
  const std::optional<Place> place = place_of(memory);
  if (!place) fail(PD_ERROR_UNSUPPORTED, "a tensor is in another execution provider's memory");
  return *place;
}

// ONNX Runtime carves many tensors from one block. A view of the block's own storage keeps pdplug's
// order between streams, and also serves a tensor that PyTorch or pdplug itself has made.
Value view_as(const OrtValue* tensor, DataType dtype, Shape shape) {
  const Place place = checked_place_of(Ort::GetEpApi().Value_GetMemoryDevice(tensor));
  if (std::count(shape.begin(), shape.end(), 0) > 0) return composite::empty(place, dtype, shape);
  const auto rank = static_cast<int64_t>(shape.size());
  auto* data = static_cast<char*>(const_cast<void*>(Ort::ConstValue(tensor).GetTensorRawData()));
  if (!data) {
    fail(PD_ERROR_OUT_OF_MEMORY, "a tensor on ", place,
         " has no memory: ", std::exchange(allocation_failure(), ""));
  }
  if (place.is_host()) {
    return Value(Tensor(checked(PD_NewTensorFromMemory, nullptr, dtype, rank, shape.data(), nullptr,
                                data, 0U, nullptr, nullptr)));
  }
  PD_Tensor* found = checked(PD_NewTensorOnStorageAt, place.handle(), data);
  require(found != nullptr, "a tensor that is bound to ", place, " is not in that device's memory");
  Tensor block(found);
  const int64_t offset = data - static_cast<char*>(block.view().data);
  TensorMut(block).set_dtype(dtype);
  return Value(
      Tensor(checked(PD_NewTensorAsStrided, block.handle(), rank, shape.data(), nullptr, offset)));
}

// With a stream, a copy between devices is only queued. ONNX Runtime may free host memory as soon
// as this returns, so a copy that involves it always blocks.
void copy_tensor(const OrtValue* source, OrtValue* target, std::optional<void*> stream) {
  const Value from = bytes_of(source), to = bytes_of(target);
  require(from.size() == to.size(), "cannot copy a tensor of ", from.size(), " bytes into one of ",
          to.size());
  const Place device = from.place().is_host() ? to.place() : from.place();
  const StreamRef queue{device, static_cast<PD_Stream>(stream.value_or(nullptr))};
  const StreamScope scope(queue);
  to.tensor().copy_from(from.tensor());
  if (!stream && from.place() == to.place()) queue.synchronize();
}

struct DataTransfer : OrtDataTransferImpl {
  DataTransfer() : OrtDataTransferImpl(no_callbacks<OrtDataTransferImpl>()) {
    Release = [](OrtDataTransferImpl* self) noexcept { delete static_cast<DataTransfer*>(self); };
    CanCopy = [](const OrtDataTransferImpl*, const OrtMemoryDevice* source,
                 const OrtMemoryDevice* target) noexcept {
      const std::optional<Place> from = place_of(source), to = place_of(target);
      return from && to && !(from->is_host() && to->is_host());
    };
    CopyTensors = [](OrtDataTransferImpl*, const OrtValue** sources, OrtValue** targets,
                     OrtSyncStream** streams, size_t count) noexcept {
      return guarded([&] {
        for (size_t i = 0; i < count; ++i) {
          std::optional<void*> stream;
          if (streams && streams[i] && is_on_one_device(sources[i], targets[i]))
            stream = Ort::GetApi().SyncStream_GetHandle(streams[i]);
          copy_tensor(sources[i], targets[i], stream);
        }
      });
    };
  }

  // Between two devices, nothing says which of them the stream belongs to.
  static bool is_on_one_device(const OrtValue* source, const OrtValue* target) {
    const OrtEpApi& api = Ort::GetEpApi();
    const Place from = checked_place_of(api.Value_GetMemoryDevice(source));
    const Place to = checked_place_of(api.Value_GetMemoryDevice(target));
    return from == to || from.is_host() || to.is_host();
  }
};

OrtStatus* new_copy_kernel(void*, const OrtKernelInfo*, OrtKernelImpl** result) {
  return guarded([&] {
    auto* kernel = *result = new OrtKernelImpl(no_callbacks<OrtKernelImpl>());
    kernel->Release = [](OrtKernelImpl* self) noexcept { delete self; };
    kernel->Compute = [](OrtKernelImpl*, OrtKernelContext* handle) noexcept {
      return guarded([&] {
        const Ort::KernelContext context(handle);
        const Ort::ConstValue source = context.GetInput(0);
        copy_tensor(source, context.GetOutput(0, source.GetTensorTypeAndShapeInfo().GetShape()),
                    context.GetGPUComputeStream());
      });
    };
  });
}

}  // namespace

Ort::MemoryInfo describe_memory(Place place) {
  const std::vector<Place> all = places();
  const auto id = static_cast<uint32_t>(std::find(all.begin(), all.end(), place) - all.begin());
  return {"pdplug", kMemoryType, kVendorId, id, OrtDeviceMemoryType_DEFAULT, 0, OrtDeviceAllocator};
}

std::optional<Place> place_of(const OrtMemoryDevice* memory) {
  const OrtEpApi& api = Ort::GetEpApi();
  const OrtMemoryInfoDeviceType type = api.MemoryDevice_GetDeviceType(memory);
  if (type == OrtMemoryInfoDeviceType_CPU) return Place::host();
  if (type != kMemoryType || api.MemoryDevice_GetVendorId(memory) != kVendorId) return std::nullopt;
  PD_Place* place = PD_GetPlaceAt(api.MemoryDevice_GetDeviceId(memory));
  return place ? std::optional(Place(place)) : std::nullopt;
}

Value view_of(const OrtValue* tensor) {
  const Ort::TensorTypeAndShapeInfo info = Ort::ConstValue(tensor).GetTensorTypeAndShapeInfo();
  return view_as(tensor, dtype_from_onnx(info.GetElementType()), info.GetShape());
}

Value bytes_of(const OrtValue* tensor) {
  const auto bytes = static_cast<int64_t>(Ort::ConstValue(tensor).GetTensorSizeInBytes());
  return view_as(tensor, PD_DTYPE_UINT8, {bytes});
}

StreamRef stream_for(const Ort::KernelContext& context, Place place) {
  return {place, static_cast<PD_Stream>(context.GetGPUComputeStream())};
}

OrtAllocator* new_allocator(const OrtMemoryInfo* memory) {
  return new Allocator(checked_place_of(Ort::GetEpApi().MemoryInfo_GetMemoryDevice(memory)));
}

void delete_allocator(OrtAllocator* allocator) { delete static_cast<Allocator*>(allocator); }

OrtDataTransferImpl* new_data_transfer() { return new DataTransfer; }

// Without them, ONNX Runtime would give a partition the host's memory.
Ort::KernelRegistry copy_kernels() {
  Ort::KernelRegistry registry;
  for (const bool uploads : {true, false}) {
    Ort::KernelDefBuilder kernel;
    kernel.SetOperatorType(uploads ? "MemcpyFromHost" : "MemcpyToHost")
        .SetDomain("")
        .SetSinceVersion(1, 1)
        .SetExecutionProvider(kProviderName);
    uploads ? kernel.SetInputMemType(0, OrtMemTypeCPUInput)
            : kernel.SetOutputMemType(0, OrtMemTypeCPUOutput);
    Ort::ThrowOnError(registry.AddKernel(kernel.Build(), new_copy_kernel, nullptr));
  }
  return registry;
}

}  // namespace pd::onnx
