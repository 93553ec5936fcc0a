// The OpenCL API, with its failures as exceptions.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace opencl {

// Throws, with the name of the call and of the driver's code, unless that is CL_SUCCESS.
void check(cl_int code, const char* call);

// Calls a function that makes an object, and whose last argument receives its code.
template <class Function, class... Args>
auto make(const char* call, Function function, Args... args) {
  cl_int code = CL_SUCCESS;
  const auto object = function(args..., &code);
  check(code, call);
  return object;
}

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

// The devices of all platforms that can run the kernels. If there is none, throws the reason.
const std::vector<cl_device_id>& usable_devices();

std::string device_text(cl_device_id device, cl_device_info what);

// Compiles kernels.cl. A failure holds the compiler's log.
Owned<cl_program> build_program(cl_context context, cl_device_id device);

}  // namespace opencl
