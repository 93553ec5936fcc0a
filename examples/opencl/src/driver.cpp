#include "driver.hpp"

#include <CL/cl_ext.h>
#include <pdplug/error.hpp>

namespace opencl {

extern const char* const kProgramSource;

namespace {

const char* name_of(cl_int code) {
  switch (code) {
#define NAME(code) \
  case code:       \
    return #code
    NAME(CL_BUILD_PROGRAM_FAILURE);
    NAME(CL_COMPILER_NOT_AVAILABLE);
    NAME(CL_DEVICE_NOT_AVAILABLE);
    NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    NAME(CL_INVALID_BUFFER_SIZE);
    NAME(CL_INVALID_KERNEL_NAME);
    NAME(CL_INVALID_VALUE);
    NAME(CL_INVALID_WORK_GROUP_SIZE);
    NAME(CL_MEM_COPY_OVERLAP);
    NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    NAME(CL_OUT_OF_HOST_MEMORY);
    NAME(CL_OUT_OF_RESOURCES);
#undef NAME
    default:
      return "an error";
  }
}

// OpenCL's queries are asked twice: for the size, and then for the text.
template <class Query, class... Args>
std::string text_from(const char* call, Query query, Args... args) {
  size_t size = 0;
  check(query(args..., 0, nullptr, &size), call);
  std::vector<char> text(size + 1);
  check(query(args..., size, text.data(), nullptr), call);
  return text.data();
}

std::vector<cl_device_id> find_devices() {
  cl_uint count = 0;
  const cl_int code = clGetPlatformIDs(0, nullptr, &count);
  if (code != CL_PLATFORM_NOT_FOUND_KHR) check(code, "clGetPlatformIDs");
  if (count == 0) pd::fail(PD_ERROR_NOT_FOUND, "no OpenCL driver is installed");
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");

  std::vector<cl_device_id> usable;
  size_t seen = 0;
  for (cl_platform_id platform : platforms) {
    // One broken driver must not hide the others.
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl_device_id> devices(count);
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr),
          "clGetDeviceIDs");
    seen += count;
    for (cl_device_id device : devices) {
      if (device_text(device, CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") != std::string::npos)
        usable.push_back(device);
    }
  }
  if (seen == 0) pd::fail(PD_ERROR_NOT_FOUND, "the OpenCL drivers have no device");
  if (usable.empty()) pd::fail(PD_ERROR_NOT_FOUND, "no OpenCL device has cl_khr_fp64");
  return usable;
}

}  // namespace

void check(cl_int code, const char* call) {
  if (code == CL_SUCCESS) return;
  const bool no_room = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
                       code == CL_INVALID_BUFFER_SIZE;
  pd::fail(no_room ? PD_ERROR_OUT_OF_MEMORY : PD_ERROR_DEVICE, call, " gave ", name_of(code), " (",
           code, ")");
}

const std::vector<cl_device_id>& usable_devices() {
  static const auto* const devices = new std::vector<cl_device_id>(find_devices());
  return *devices;
}

std::string device_text(cl_device_id device, cl_device_info what) {
  return text_from("clGetDeviceInfo", clGetDeviceInfo, device, what);
}

Owned<cl_program> build_program(cl_context context, cl_device_id device) {
  const char* source = kProgramSource;
  Owned<cl_program> program(
      make("clCreateProgramWithSource", clCreateProgramWithSource, context, 1, &source, nullptr),
      clReleaseProgram);
  std::string options;
#define DEFINE(dtype, name, bytes) options += " -D" #dtype "=" + std::to_string(dtype);
  PD_FOR_EACH_DTYPE(DEFINE)
#undef DEFINE
  const cl_int code = clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr);
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    pd::fail(PD_ERROR_DEVICE, "kernels.cl does not compile:\n",
             text_from("clGetProgramBuildInfo", clGetProgramBuildInfo, program.get(), device,
                       CL_PROGRAM_BUILD_LOG));
  }
  check(code, "clBuildProgram");
  return program;
}

}  // namespace opencl
