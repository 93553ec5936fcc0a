#include "files/safetensors_header.hpp"

#include <pdplug/error.hpp>

#include <nlohmann/json.hpp>

#include "common/text.hpp"
#include "files/stored_tensor.hpp"

namespace cli {
namespace {

// `position` counts from 1.
[[noreturn]] void refuse_json(size_t position) {
  pd::fail(PD_ERROR_INVALID_ARGUMENT, "its header is not valid JSON, at byte ", position);
}

// Takes the parser's events one by one, because a tree of a large header would need gigabytes.
// Metadata and unknown fields are passed over.
class EntryCollector final : public nlohmann::json::json_sax_t {
 public:
  std::vector<SafetensorsEntry> entries;

  bool null() override { return other_value(); }
  bool boolean(bool) override { return other_value(); }
  bool number_integer(int64_t) override { return other_value(); }
  bool number_float(double, const std::string&) override { return other_value(); }
  bool binary(binary_t&) override { return other_value(); }

  bool number_unsigned(uint64_t number) override {
    if (at(kInField, kShape)) {
      append_dim(entries.back().shape, number);
    } else if (at(kInField, kOffsets) && offset_count_ < 2) {
      (offset_count_++ == 0 ? entries.back().begin : entries.back().end) = number;
    } else {
      other_value();
    }
    return true;
  }

  bool string(std::string& text) override {
    if (!at(kInEntry, kDtype)) return other_value();
    entries.back().dtype = std::move(text);
    return true;
  }

  bool key(std::string& text) override {
    if (depth_ == kInHeader) {
      in_metadata_ = text == kMetadataKey;
      if (!in_metadata_) entries.emplace_back().name = std::move(text);
      seen_ = {};
      offset_count_ = 0;
    } else if (depth_ == kInEntry && !in_metadata_) {
      field_ = std::find(kFields.begin(), kFields.end(), text) - kFields.begin();
      if (field_ != kUnknown && std::exchange(seen_[field_], true))
        refuse("has " + common::quote(text) + " twice");
    }
    return true;
  }

  bool start_object(size_t) override {
    if (depth_ >= kInEntry) other_value();
    return descend();
  }

  bool end_object() override {
    if (depth_-- != kInEntry || in_metadata_) return true;
    for (size_t field = 0; field < kFields.size(); ++field) {
      if (!seen_[field]) refuse("lacks " + common::quote(kFields[field]));
    }
    return true;
  }

  bool start_array(size_t) override {
    if (!at(kInEntry, kShape) && !at(kInEntry, kOffsets)) other_value();
    return descend();
  }

  bool end_array() override {
    if (at(kInField, kOffsets) && offset_count_ != 2) other_value();
    --depth_;
    return true;
  }

  // The library's own message repeats the last token, which may be most of the header.
  bool parse_error(size_t position, const std::string&, const nlohmann::json::exception&) override {
    refuse_json(position);
  }

 private:
  enum Depth { kOutside, kInHeader, kInEntry, kInField, kMaxDepth = 16 };
  enum Field { kDtype, kShape, kOffsets, kUnknown };
  static constexpr std::array<std::string_view, 3> kFields = {"dtype", "shape", "data_offsets"};

  bool at(int depth, size_t field) const {
    return !in_metadata_ && depth_ == depth && field_ == field;
  }

  bool descend() {
    pd::require(++depth_ <= kMaxDepth, "its header is nested more than ", int{kMaxDepth}, " deep");
    return true;
  }

  // A value that belongs to no known field is allowed only inside something that is being skipped.
  bool other_value() const {
    pd::require(depth_ != kOutside, "its header is not a JSON object");
    if (in_metadata_) return true;
    if (depth_ == kInHeader) refuse("is not described by a JSON object");
    if (field_ == kDtype) refuse("has a 'dtype' that is not a string");
    if (field_ == kShape)
      refuse("has a 'shape' that is not a list of non-negative 64-bit integers");
    if (field_ == kOffsets) refuse("has 'data_offsets' that are not two non-negative integers");
    return true;
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    pd::fail(PD_ERROR_INVALID_ARGUMENT, "the tensor ", common::quote(entries.back().name), " ",
             fault);
  }

  int depth_ = kOutside;
  bool in_metadata_ = false;
  size_t field_ = kUnknown;
  std::array<bool, kFields.size()> seen_{};
  int offset_count_ = 0;
};

}  // namespace

std::vector<SafetensorsEntry> parse_safetensors_header(std::string_view json) {
  EntryCollector collector;
  // The parser would keep a copy of the padding.
  json = json.substr(0, json.find_last_not_of(' ') + 1);
  // It would also pass over a byte order mark, and over a NUL and all that follows it. The format's
  // own reader refuses both, and a file should not hide from one reader what it shows another.
  if (common::starts_with(json, "\xef")) refuse_json(1);
  nlohmann::json::sax_parse(json.begin(), json.end(), &collector);
  if (const size_t nul = json.find('\0'); nul != std::string_view::npos) refuse_json(nul + 1);
  return std::move(collector.entries);
}

std::string update_safetensors_header(std::string_view json,
                                      const std::vector<SafetensorsEntry>& entries) {
  nlohmann::json header = nlohmann::json::parse(json.begin(), json.end());
  for (const SafetensorsEntry& entry : entries) {
    nlohmann::json& fields = header[entry.name];
    fields["dtype"] = entry.dtype;
    fields["shape"] = entry.shape;
    fields["data_offsets"] = nlohmann::json::array({entry.begin, entry.end});
  }
  return header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<std::string> shard_in_index(std::string_view json, const std::string& name) {
  const auto index = nlohmann::json::parse(json.begin(), json.end(), nullptr, false);
  const auto shards = index.find("weight_map");
  if (shards == index.end() || !shards->is_object() || shards->empty()) return std::nullopt;
  const nlohmann::json& shard = shards->contains(name) ? shards->at(name) : shards->front();
  return shard.is_string() ? std::optional(shard.get<std::string>()) : std::nullopt;
}

}  // namespace cli
