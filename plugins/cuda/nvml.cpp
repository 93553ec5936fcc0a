#include "cuda/nvml.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <numeric>
#include <sstream>

#include "cuda/library.hpp"

namespace pd::cuda {
namespace {

struct ListedCard {
  Card card;
  std::string uuid;
};

// Not every toolkit has nvml.h, so the little that is needed of it is declared here.
class Nvml {
 public:
  Nvml() : library_(open_library("libnvidia-ml.so.1")) {
    require(library_ != nullptr, "NVML is not installed");
    find_function(library_, "nvmlShutdown", shut_down_);
    call("nvmlInit_v2");
  }
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() { shut_down_(); }

  // Those that this user may open, which are the ones that CUDA counts.
  std::vector<ListedCard> cards() const {
    unsigned count = 0;
    call("nvmlDeviceGetCount_v2", &count);
    std::vector<ListedCard> cards;
    for (unsigned index = 0; index < count; ++index) {
      void* gpu = nullptr;
      const int status = attempt("nvmlDeviceGetHandleByIndex_v2", index, &gpu);
      if (status == kNoPermission) continue;
      require(status == kSuccess, "NVML cannot open a GPU");
      cards.push_back(read_card(gpu));
    }
    return cards;
  }

 private:
  enum Status { kSuccess = 0, kNoPermission = 4 };

  ListedCard read_card(void* gpu) const {
    unsigned mig_now = 0, mig_pending = 0;
    // This fails for a card that has no MIG.
    attempt("nvmlDeviceGetMigMode", gpu, &mig_now, &mig_pending);
    require(mig_now == 0, "CUDA shows a MIG card's instances in its place");

    constexpr unsigned kTextBytes = 96;
    char name[kTextBytes] = "", uuid[kTextBytes] = "";
    call("nvmlDeviceGetName", gpu, name, kTextBytes);
    call("nvmlDeviceGetUUID", gpu, uuid, kTextBytes);
    int major = 0, minor = 0;
    call("nvmlDeviceGetCudaComputeCapability", gpu, &major, &minor);
    struct {
      unsigned long long total, free, used;
    } memory{};
    call("nvmlDeviceGetMemoryInfo", gpu, &memory);
    const int architecture = 10 * major + minor;
    return {{name, architecture, memory.total, count_multiprocessors(gpu, architecture)}, uuid};
  }

  // NVML counts only cores, and older drivers not even those. Gives 0 for an architecture whose
  // cores per multiprocessor are not known here.
  int count_multiprocessors(void* gpu, int architecture) const try {
    if (architecture < 70 || architecture >= 130) return 0;
    unsigned cores = 0;
    call("nvmlDeviceGetNumGpuCores", gpu, &cores);
    return static_cast<int>(cores) / (architecture <= 80 ? 64 : 128);
  } catch (const Error&) {
    return 0;
  }

  // The arguments must have exactly the types of the function's parameters.
  template <class... Args>
  int attempt(const char* name, Args... args) const {
    int (*function)(Args...) = nullptr;
    find_function(library_, name, function);
    return function(args...);
  }

  template <class... Args>
  void call(const char* name, Args... args) const {
    require(attempt(name, args...) == kSuccess, name, " failed");
  }

  void* library_;
  int (*shut_down_)() = nullptr;
};

// The cards that CUDA_VISIBLE_DEVICES chooses, as indices. It is a list of numbers, which ends at
// the first that is no GPU's, or a list of the starts of UUIDs. Anything else throws.
std::vector<size_t> chosen_cards(const std::string& list, bool by_uuid,
                                 const std::vector<ListedCard>& cards) {
  std::vector<size_t> chosen;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, ',');) {
    int64_t index = 0;
    if (by_uuid) {
      const auto matches = [&](const ListedCard& card) { return card.uuid.rfind(entry, 0) == 0; };
      require(!entry.empty() && std::count_if(cards.begin(), cards.end(), matches) == 1,
              "not one GPU's UUID");
      index = std::find_if(cards.begin(), cards.end(), matches) - cards.begin();
    } else {
      const auto [end, error] = std::from_chars(entry.data(), entry.data() + entry.size(), index);
      require(error == std::errc() && end == entry.data() + entry.size(), "not a number");
      if (index < 0 || index >= static_cast<int64_t>(cards.size())) break;
    }
    require(std::count(chosen.begin(), chosen.end(), index) == 0, "a GPU is named twice");
    chosen.push_back(index);
  }
  return chosen;
}

}  // namespace

std::optional<Survey> survey_with_nvml() try {
  const std::vector<ListedCard> cards = Nvml().cards();
  if (cards.empty()) return std::nullopt;
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  const bool by_uuid = list && std::string(list).rfind("GPU-", 0) == 0;
  std::vector<size_t> chosen(cards.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  if (list) chosen = chosen_cards(list, by_uuid, cards);

  Survey survey;
  for (const ListedCard& listed : cards) survey.all.push_back(listed.card);
  const bool one_model = std::all_of(survey.all.begin(), survey.all.end(), [&](const Card& card) {
    return card.name == survey.all[0].name && card.bytes == survey.all[0].bytes;
  });
  for (const size_t index : chosen)
    survey.visible.push_back(by_uuid || one_model ? std::optional(survey.all[index])
                                                  : std::nullopt);
  return survey;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace pd::cuda
