#include "cuda/gpus.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "cuda/driver.hpp"
#include "cuda/nvml.hpp"
#include "cuda/status.hpp"

namespace pd::cuda {
namespace {

// Each has machine code, which also runs on later cards of its major version. The last has PTX too,
// which the driver compiles for any later card.
constexpr int kArchitectures[] = {PDPLUG_GPU_ARCHITECTURES};
constexpr int kPtxArchitecture = kArchitectures[std::size(kArchitectures) - 1];

bool has_code_for(const Card& card) {
  const auto runs = [&](int built) {
    return built <= card.architecture && built / 10 == card.architecture / 10;
  };
  return card.architecture >= kPtxArchitecture ||
         std::any_of(std::begin(kArchitectures), std::end(kArchitectures), runs);
}

[[noreturn]] void refuse(const Card& card) {
  std::ostringstream built;
  for (const int architecture : kArchitectures) built << "sm_" << architecture << ", ";
  fail(PD_ERROR_DEVICE, card.name, " is sm_", card.architecture, ", but the plugin has code for ",
       built.str(), "and later cards; the build option gpu_architectures adds others");
}

Card card_from_cuda(int id) {
  cudaDeviceProp properties{};
  PD_CUDA(cudaGetDeviceProperties, &properties, id);
  return {properties.name, 10 * properties.major + properties.minor, properties.totalGlobalMem,
          properties.multiProcessorCount};
}

// By CUDA's number. A card is unknown only if every card that it might be is usable.
const std::vector<std::optional<Card>>& visible_cards() {
  static const auto cards = [] {
    driver();  // for its checks
    if (const std::optional<Survey> survey = survey_with_nvml()) {
      const bool all_known = std::all_of(survey->visible.begin(), survey->visible.end(),
                                         [](const auto& card) { return card.has_value(); });
      if (all_known || std::all_of(survey->all.begin(), survey->all.end(), has_code_for))
        return survey->visible;
    }
    int count = 0;
    PD_CUDA(cudaGetDeviceCount, &count);
    std::vector<std::optional<Card>> asked(count);
    for (int id = 0; id < count; ++id) asked[id] = card_from_cuda(id);
    return asked;
  }();
  return cards;
}

}  // namespace

const std::vector<int>& usable_gpus() {
  static const auto usable = [] {
    std::vector<int> ids;
    std::optional<Card> refused;
    int id = 0;
    for (const std::optional<Card>& card : visible_cards()) {
      if (card && !has_code_for(*card)) {
        refused = card;
      } else {
        ids.push_back(id);
      }
      ++id;
    }
    if (!ids.empty()) return ids;
    if (refused) refuse(*refused);
    fail(PD_ERROR_DEVICE, "no CUDA-capable device is visible");
  }();
  return usable;
}

std::string describe_gpu(int id) {
  const std::optional<Card>& known = visible_cards().at(id);
  const Card card = known ? *known : card_from_cuda(id);
  std::ostringstream text;
  text << card.name << ", sm_" << card.architecture << ", " << (card.bytes >> 20U) << " MiB";
  return text.str();
}

Card complete_card(int id) {
  const std::optional<Card>& known = visible_cards().at(id);
  return known && known->multiprocessors > 0 ? *known : card_from_cuda(id);
}

void require_usable(int id) {
  if (const Card card = card_from_cuda(id); !has_code_for(card)) refuse(card);
}

}  // namespace pd::cuda
