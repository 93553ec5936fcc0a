// A stand-in for NVIDIA's libraries, under which the CUDA plugin's host code runs without a GPU. It
// follows the rules of CUDA's headers that the tests are about, and does each copy at once unless
// it is captured.
//
// The environment describes the machine, and is read at each call:
//   STAND_IN_GPUS       the architecture of each GPU as NVML lists them, such as "75 90"
//   STAND_IN_CUDA_GPUS  the same as CUDA numbers them, if that differs
//   STAND_IN_DRIVER     the CUDA version that the driver supports, such as 12040
//   STAND_IN_BLAS       the one name or path by which dlopen finds cuBLASLt
//   STAND_IN_BLAS_FAILS a cuBLASLt function and the status that it returns, such as "Matmul 15"
//   STAND_IN_STATE      any of these words:
//     no-driver, no-nvml, no-pools  what the machine lacks
//     no-core-count                 NVML cannot count a GPU's cores
//     peers                         the GPUs can reach each other's memory
//     mig                           the GPUs are divided into instances
//     first-forbidden               this user may not open NVML's first GPU
//     captures-spoilt               each capture of ours is invalidated
//     no-instances                  there is no memory to instantiate a graph
//     capture                       another thread is capturing a graph on some other GPU, in
//     global mode
#pragma once

#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace stand_in {

inline std::string setting(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

inline bool has_state(const std::string& word) {
  return (" " + setting("STAND_IN_STATE") + " ").find(" " + word + " ") != std::string::npos;
}

inline std::vector<int> numbers(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<int>(words), {}};
}

inline std::string card_name(int architecture) { return "Card " + std::to_string(architecture); }

constexpr size_t kCardBytes = size_t{1} << 30;
constexpr int kMultiprocessors = 40;

// The tests read these lines from the process's output.
inline void record(const std::string& event) {
  std::printf("[%s]\n", event.c_str());
  std::fflush(stdout);
}

}  // namespace stand_in
