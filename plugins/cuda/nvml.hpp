// The GPUs as the driver's management library, NVML, sees them. Asking it does not initialise CUDA.
#pragma once

#include <optional>

#include "cuda/gpus.hpp"

namespace pd::cuda {

struct Survey {
  std::vector<Card> all;
  // One for each GPU that CUDA will show, in its order. CUDA sorts cards of different models by its
  // own guess at their speed, so which card has a number is not always known.
  std::vector<std::optional<Card>> visible;
};

// None if NVML is missing or fails, or if only CUDA can tell how many GPUs it will show.
std::optional<Survey> survey_with_nvml();

}  // namespace pd::cuda
