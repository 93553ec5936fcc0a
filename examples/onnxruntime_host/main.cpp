// Runs an ONNX model on a plugin's device. It uses ONNX Runtime alone, and links to nothing of
// pdplug's. The model's inputs must be float32, and each is filled with ones.
//
//   onnxruntime_host PREFIX/lib/libpdplug_onnxruntime.so sim:0 model.onnx
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <algorithm>
#include <iostream>

namespace {

Ort::Session open_session(Ort::Env& env, const char* library, const std::string& device,
                          const char* model) {
  // Under this name, the library lists that one device.
  env.RegisterExecutionProviderLibrary(("pdplug:" + device).c_str(), library);
  Ort::SessionOptions options;
  for (const Ort::ConstEpDevice& entry : env.GetEpDevices()) {
    if (std::string_view(entry.EpName()) != "PdplugExecutionProvider") continue;
    options.AppendExecutionProvider_V2(env, {entry}, Ort::KeyValuePairs());
    std::cout << "ONNX Runtime " << Ort::GetVersionString() << " on "
              << entry.EpMetadata().GetValue("device") << '\n';
  }
  return {env, model, options};
}

// A dim that the model leaves open is 1.
Ort::Value ones(const Ort::TypeInfo& type) {
  std::vector<int64_t> shape = type.GetTensorTypeAndShapeInfo().GetShape();
  std::replace(shape.begin(), shape.end(), int64_t{-1}, int64_t{1});
  Ort::Value tensor = Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(),
                                                      shape.data(), shape.size());
  std::fill_n(tensor.GetTensorMutableData<float>(),
              tensor.GetTensorTypeAndShapeInfo().GetElementCount(), 1.0F);
  return tensor;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& names) {
  std::vector<const char*> pointers(names.size());
  for (size_t i = 0; i < names.size(); ++i) pointers[i] = names[i].c_str();
  return pointers;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: onnxruntime_host LIBRARY DEVICE MODEL");
  Ort::Env env;
  Ort::Session session = open_session(env, argv[1], argv[2], argv[3]);

  const std::vector<std::string> input_names = session.GetInputNames();
  const std::vector<std::string> output_names = session.GetOutputNames();
  std::vector<Ort::Value> inputs(input_names.size());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = ones(session.GetInputTypeInfo(i));
  const std::vector<Ort::Value> outputs =
      session.Run(Ort::RunOptions(), pointers_to(input_names).data(), inputs.data(), inputs.size(),
                  pointers_to(output_names).data(), output_names.size());

  for (size_t i = 0; i < outputs.size(); ++i) {
    const Ort::TensorTypeAndShapeInfo info = outputs[i].GetTensorTypeAndShapeInfo();
    std::cout << output_names[i] << ": " << info.GetElementCount() << " elements";
    if (info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT && info.GetElementCount() > 0)
      std::cout << ", starting with " << *outputs[i].GetTensorData<float>();
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
