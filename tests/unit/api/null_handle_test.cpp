#include <set>
#include <tuple>

#include "support/support.hpp"

using namespace support;

namespace {

using Names = std::set<std::string_view>;

// Those for which null and zero are sound arguments.
bool accepts_nothing(std::string_view name) {
  static const Names names{"PD_GetAbiVersion",
                           "PD_GetPluginAt",
                           "PD_GetOpAt",
                           "PD_GetPlaceAt",
                           "PD_DataTypeGetName",
                           "PD_DataTypeGetSize",
                           "PD_NewTensor",
                           "PD_NewMetaTensor",
                           "PD_NewTensorList",
                           "PD_DataLayoutGetName",
                           "PD_LoadAllPlugins",
                           "PD_GetLastErrorMessage",
                           "PD_GetLastErrorCode",
                           "PD_OptionalTensorGetPointer",
                           "PD_ClearMissedKernels",
                           "PD_LoadHardwarePlugins",
                           "PD_SetInterruptCheck",
                           "PD_SetFrameworkHooks",
                           "PD_NewRecording",
                           "PD_NewTimestamp",
                           "PD_PlaceIsRecording",
                           "PD_NewTensorOnStorageAt"};
  const bool needs_place = name == "PD_DeleteStream" || name == "PD_DeleteEvent";
  return names.count(name) > 0 || (contains(name, "PD_Delete") && !needs_place);
}

// What the message must say, when every argument is null or zero.
std::string cause_for(std::string_view name) {
  static const Names undefined{"PD_NewTensorOn", "PD_NewTensorFromMemory"};
  static const Names init_only{"PD_RegisterOp", "PD_RegisterOperator", "PD_RegisterPattern",
                               "PD_RegisterArithmetic", "PD_RegisterDeviceExtension"};
  if (undefined.count(name) > 0) return "the dtype is undefined";
  if (init_only.count(name) > 0) return "only from a plugin's init function";
  if (name == "PD_SetError" || name == "PD_FailKernel") return "no message";
  if (name == "PD_DataTypeFromDLPack") return "0 lanes";
  if (name == "PD_PlaceFromDLPack") return "DLPack device of type 0";
  if (name.substr(name.size() - 4) == "Attr") return "only Paddle calls those";
  return " is null";
}

template <class T>
T nothing(PD_Status* status) {
  if constexpr (std::is_same_v<T, PD_Status*>) return status;
  return T{};
}

struct Outcome {
  bool takes_status;
  bool result_is_zero;
};

template <class Result, class... Parameters>
Outcome call_with_nothing(Result (*function)(Parameters...), [[maybe_unused]] PD_Status* status,
                          [[maybe_unused]] bool creates) {
  Outcome outcome{(std::is_same_v<Parameters, PD_Status*> || ...), true};
  if constexpr (std::is_void_v<Result>) {
    function(nothing<Parameters>(status)...);
  } else if constexpr (std::is_same_v<Result, PD_List>) {
    const PD_List list = function(nothing<Parameters>(status)...);
    outcome.result_is_zero = list.size == 0 && !list.data;
  } else {
    const Result result = function(nothing<Parameters>(status)...);
    outcome.result_is_zero = result == Result{};
    if constexpr (std::is_same_v<Result, PD_Tensor*>) PD_DeleteTensor(creates ? result : nullptr);
    if constexpr (std::is_same_v<Result, PD_MetaTensor*>)
      PD_DeleteMetaTensor(creates ? result : nullptr);
    if constexpr (std::is_same_v<Result, PD_Recording*>) PD_DeleteRecording(result);
    if constexpr (std::is_same_v<Result, PD_Timestamp*>) PD_DeleteTimestamp(result);
  }
  return outcome;
}

void check_function(std::string_view name, Outcome (*call)(PD_Status*, bool)) {
  for (const bool with_status : {true, false}) {
    PD_SetError(PD_ERROR_INTERNAL, "untouched");
    PD_Status status = C_WARNING;
    const Outcome outcome = call(with_status ? &status : nullptr, contains(name, "PD_New"));
    const std::string message = PD_GetLastErrorMessage();
    CAPTURE(std::string(name), with_status, message);
    const bool accepted = accepts_nothing(name);
    if (with_status && outcome.takes_status) CHECK(status == (accepted ? C_SUCCESS : C_FAILED));
    CHECK((PD_GetLastErrorCode() == PD_ERROR_INTERNAL) == accepted);
    if (accepted) continue;
    CHECK(outcome.result_is_zero);
    CHECK(contains(message, cause_for(name)));
    if (cause_for(name) == " is null") CHECK(contains(message, std::string(name) + ": "));
  }
}

}  // namespace

TEST_CASE("every C function survives null handles, with and without a status") {
#define CHECK_ROW(result, name, parameters, arguments) \
  check_function(                                      \
      #name, [](PD_Status* out, bool creates) { return call_with_nothing(name, out, creates); });
  PD_DETAIL_FOR_EACH_FUNCTION(CHECK_ROW, CHECK_ROW)
#undef CHECK_ROW
}

TEST_CASE("a null argument after a sound one is refused too") {
  const Tensor x = counting({2});
  PD_Tensor* handle = x.handle();
  const pd::Place sim("sim:0");
  const pd::BoundOp add("add", pd::Place::host(), PD_DTYPE_FLOAT32);
  CHECK_FAILS(checked(PD_TensorShareDataWith, handle, nullptr), INVALID_ARGUMENT, "src is null");
  CHECK_FAILS(checked(PD_TensorShareLoDWith, handle, nullptr), INVALID_ARGUMENT, "src is null");
  CHECK_FAILS(checked(PD_TensorCopy, handle, nullptr, 0), INVALID_ARGUMENT, "src is null");
  CHECK_FAILS(checked(PD_TensorCopy, nullptr, handle, 0), INVALID_ARGUMENT, "dst is null");
  CHECK_FAILS(checked(PD_TensorSetDims, handle, 2, nullptr), INVALID_ARGUMENT, "array is null");
  CHECK_FAILS(checked(PD_TensorFillDLTensor, handle, nullptr), INVALID_ARGUMENT,
              "dl_tensor is null");
  CHECK_FAILS(checked(PD_NewTensorList, nullptr, 1), INVALID_ARGUMENT, "tensors is null");
  CHECK_FAILS(checked(PD_CallOp, "add", nullptr, nullptr, 2, nullptr, 0, &handle, 1),
              INVALID_ARGUMENT, "inputs is null");
  CHECK_FAILS(checked(PD_CallOp, "fill", nullptr, &handle, 1, nullptr, 1, &handle, 1),
              INVALID_ARGUMENT, "attrs is null");
  CHECK_FAILS(pd::call("add", {x, nullptr}), INVALID_ARGUMENT, "input 'y' is null");
  CHECK_FAILS(add({nullptr, x}, {Tensor()}), INVALID_ARGUMENT, "input 'x' is null");
  CHECK_FAILS(checked(PD_EventRecord, sim.handle(), nullptr, nullptr), INVALID_ARGUMENT,
              "event is null");
  CHECK_FAILS(checked(PD_PlaceGetMemoryStats, sim.handle(), nullptr), INVALID_ARGUMENT,
              "stats is null");
  CHECK_FAILS(checked(PD_PlaceToDLPack, sim.handle(), nullptr, nullptr), INVALID_ARGUMENT,
              "is null");
  CHECK(values(x) == Floats{0, 1});
}
