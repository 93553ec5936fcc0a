#include "trace/trace_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <utility>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/fork.hpp"
#include "support/utf8.hpp"

namespace pdplug::trace {
namespace {

// The runtime links to no JSON library, and a string is all that needs care here.
std::string json_string(std::string_view text) {
  std::string result = "\"";
  while (!text.empty()) {
    const size_t length = support::utf8_character_length(text);
    const auto first = static_cast<uint8_t>(text[0]);
    if (length == 0) {
      result += "\\ufffd";
    } else if (first < 0x20 || first == '"' || first == '\\') {
      result += "\\u00";
      for (const unsigned digit : {first / 16U, first % 16U}) result += "0123456789abcdef"[digit];
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result + '"';
}

// From integers, so that no locale can change the decimal point.
std::string microseconds(Time::duration duration) {
  const int64_t nanoseconds = std::max<int64_t>(std::chrono::nanoseconds(duration).count(), 0);
  return concat(nanoseconds / 1000, ".", std::to_string(1000 + nanoseconds % 1000).substr(1));
}

class TraceFile {
 public:
  void add(const std::string& track, const Slice& slice, Time begin, Time end) {
    if (file_ < 0 && !failed_) open();
    if (end_ == 0) {
      append(concat(R"({"ph":"M","name":"process_name","pid":)", getpid(),
                    R"(,"args":{"name":"pdplug"}})"));
    }
    if (failed_) return;
    const auto [entry, is_new] = tracks_.emplace(track, tracks_.size() + 1);
    const std::string where = concat(R"("pid":)", getpid(), R"(,"tid":)", entry->second);
    if (is_new) {
      append(concat(R"({"ph":"M","name":"thread_name",)", where, R"(,"args":{"name":)",
                    json_string(track), "}}"));
    }
    std::vector<std::string> details;
    details.reserve(slice.details.size());
    for (const auto& [key, value] : slice.details)
      details.push_back(concat(json_string(key), ":", json_string(value)));
    append(concat(R"({"ph":"X","name":)", json_string(slice.name), R"(,"cat":")", slice.category,
                  R"(",)", where, R"(,"ts":)", microseconds(begin.time_since_epoch()), R"(,"dur":)",
                  microseconds(end - begin), R"(,"args":{)", join(details, ","), "}}"));
  }

 private:
  static constexpr std::string_view kClosing = "\n]\n";

  bool open_locked() {
    file_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (file_ < 0 || flock(file_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
    close(std::exchange(file_, -1));
    return false;
  }

  void open() {
    path_ = *kPath;
    if (!open_locked()) {
      path_.replace_extension(concat(getpid(), path_.extension().native()));
      open_locked();
    }
    if (file_ < 0 || ftruncate(file_, 0) != 0) give_up();
  }

  bool write_at_end(std::string_view text) const {
    for (size_t done = 0; done < text.size();) {
      const ssize_t count = pwrite(file_, text.data() + done, text.size() - done, end_ + done);
      if (count < 0 && errno != EINTR) return false;
      done += std::max<ssize_t>(count, 0);
    }
    return true;
  }

  // Each event overwrites the closing bracket, and brings a new one.
  void append(const std::string& event) {
    if (failed_) return;
    const std::string text = concat(end_ == 0 ? "[\n" : ",\n", event, kClosing);
    if (write_at_end(text)) {
      end_ += text.size() - kClosing.size();
      return;
    }
    give_up();
    if (end_ > 0 && ftruncate(file_, end_ + kClosing.size()) == 0) write_at_end(kClosing);
  }

  void give_up() {
    const std::string cause = std::generic_category().message(errno);
    failed_ = true;
    warn(concat("cannot write the trace to ", path_.native(), " (PDPLUG_TRACE): ", cause));
  }

  std::filesystem::path path_;
  int file_ = -1;
  size_t end_ = 0;
  bool failed_ = false;
  std::map<std::string, size_t> tracks_;
};

PerProcess<TraceFile> trace_file;

}  // namespace

const std::string* const kPath = path_in_variable("PDPLUG_TRACE");

void write_slice(const std::string& track, const Slice& slice, Time begin, Time end) noexcept {
  quietly([&] { trace_file.lock()->add(track, slice, begin, end); });
}

}  // namespace pdplug::trace
