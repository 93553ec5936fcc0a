// Reading the calls in a trace that PDPLUG_TRACE wrote. docs/profiling.md describes its slices.
#include <fstream>
#include <nlohmann/json.hpp>

#include "common/text.hpp"
#include "files/file_source.hpp"
#include "user_files.hpp"

namespace cli {
namespace {

using check::CustomCase;
using Details = std::map<std::string, std::string>;

// Reads a text such as "float32 [2, 3], float32 [4]". `strides` is like "[1, 2], [1]", or empty.
std::vector<check::CustomTensor> traced_tensors(const std::string& text, std::string strides) {
  std::vector<check::CustomTensor> tensors;
  for (size_t start = 0, end; (end = text.find(']', start)) != std::string::npos; start = end + 3) {
    const std::string item = text.substr(start, end - start);
    const size_t space = item.find(' ');
    check::CustomTensor& tensor = tensors.emplace_back();
    tensor.dtype = pd::checked(PD_DataTypeFromName, item.substr(0, space).c_str());
    for (const int64_t dim : check::integers_in(item.substr(space))) append_dim(tensor.shape, dim);
    byte_count(tensor.dtype, tensor.shape);
    tensor.strides = check::integers_in(strides.substr(0, strides.find(']')));
    strides.erase(0, strides.find(']') + 1);
    pd::require(tensor.strides.empty() || tensor.strides.size() == tensor.shape.size(),
                "the strides do not match the shape");
  }
  return tensors;
}

// A key without a space is the name of a tensor.
CustomCase traced_case(const Details& details, const std::string& origin) {
  constexpr std::string_view kAttribute = "attribute ";
  CustomCase custom;
  custom.origin = origin;
  const std::string& kernel = details.at("of kernel");
  custom.op = kernel.substr(0, kernel.rfind(' '));
  custom.dtype = PD_DataTypeFromName(kernel.substr(kernel.rfind(' ') + 1).c_str(), nullptr);
  for (const auto& [key, text] : details) {
    if (common::starts_with(key, kAttribute))
      custom.attrs.push_back({origin, {key.substr(kAttribute.size()), text}});
    if (key.find(' ') != std::string::npos) continue;
    const auto strides = details.find("strides of " + key);
    custom.inputs.push_back(
        {origin, key, traced_tensors(text, strides == details.end() ? "" : strides->second)});
  }
  return custom;
}

// Counts the equal calls of a trace, as its events come in.
class CallCounter {
 public:
  void add(const nlohmann::json& event) {
    const std::string category = event.value("cat", "");
    const int64_t track = event.value("tid", int64_t{0});
    if (event.value("name", "") == "thread_name" &&
        common::starts_with(event.at("args").at("name").get<std::string>(), "host thread"))
      host_tracks_.insert(track);
    if (category == "fallback") ++fallbacks;
    // Queued work has a second slice, on its stream's track.
    const bool is_on_host = host_tracks_.count(track) > 0;
    if (category == "graph" && is_on_host) ++launches_[event.at("args").value("of graph", "")];
    if (category != "captured" && (category != "call" || !is_on_host)) return;

    auto details = event.at("args").get<Details>();
    pd::require(details.count("of kernel") > 0,
                "its calls have no attributes; trace the program again with this release");
    const std::string device = details["on device"];
    const std::string graph = details["of graph"];
    // A random op has another seed in each call.
    if (details.count("attribute seed")) details["attribute seed"] = "1";
    for (const char* key : {"on device", "of graph", "for composite"}) details.erase(key);
    ++calls_[device.substr(0, device.find(':'))][details][graph];
  }

  // The calls are those on `device_type`, or else on any accelerator, or else on the CPU.
  std::vector<CustomCase> cases(const std::string& path, const std::string& device_type) {
    std::map<Details, size_t> counts;
    for (const auto& [device, calls] : calls_) {
      if (calls_.count(device_type) ? device != device_type : device == "cpu" && calls_.size() > 1)
        continue;
      for (const auto& [details, by_graph] : calls) {
        for (const auto& [graph, count] : by_graph)
          counts[details] += count * (graph.empty() ? 1 : launches_[graph]);
      }
    }
    std::vector<CustomCase> all;
    for (const auto& [details, count] : counts) {
      if (count > 0) all.emplace_back(traced_case(details, path)).traced_calls = count;
    }
    return all;
  }

  size_t fallbacks = 0;

 private:
  std::set<int64_t> host_tracks_;
  std::map<std::string, size_t> launches_;  // by graph
  // By device type, by call, and then by the graph that has the call, which is "" for none.
  std::map<std::string, std::map<Details, std::map<std::string, size_t>>> calls_;
};

}  // namespace

Trace read_trace(const std::string& path, const std::string& device_type) try {
  pd::require(FileSource(path).size() > 0, "it is empty");
  CallCounter counter;
  // Each event is dropped once it is counted, because a trace may be larger than memory.
  const auto count = [&](int depth, nlohmann::json::parse_event_t step, nlohmann::json& value) {
    if (depth != 1 || step != nlohmann::json::parse_event_t::object_end) return true;
    counter.add(value);
    return false;
  };
  pd::require(nlohmann::json::parse(std::ifstream(path), count).is_array(),
              "it is not a trace that PDPLUG_TRACE wrote");
  Trace trace{counter.cases(path, device_type), counter.fallbacks};
  pd::require(!trace.cases.empty(), "it has no calls of kernels");
  return trace;
} catch (const std::exception& error) {
  // nlohmann-json starts each message with its own code for it.
  std::string cause = error.what();
  if (common::starts_with(cause, "[json")) cause.erase(0, cause.find(' ') + 1);
  throw std::runtime_error("cannot read " + path + ": " + cause);
}

}  // namespace cli
