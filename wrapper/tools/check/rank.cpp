#include "check/rank.hpp"

#include <algorithm>

namespace check {
namespace {

// The supervisor's own limit ends a check long before this.
constexpr double kCommunicatorTimeout = 3600;
constexpr size_t kGuardBytes = 256;

// The outcome of a step is one of these words, and then two texts.
constexpr const char* kStepDone = "done";
constexpr const char* kStepFault = "fault";
constexpr const char* kStepSkipped = "skipped";

Record outcome_of(const std::function<std::string()>& step) {
  try {
    return {kStepDone, step(), ""};
  } catch (const DeviceFault& fault) {
    return {kStepFault, fault.finding.fault, fault.finding.detail};
  } catch (const SkipCase& skipped) {
    return {kStepSkipped, skipped.what(), std::to_string(static_cast<int>(skipped.status))};
  } catch (const std::exception& error) {
    return {kStepFault, std::string("failed: ") + error.what(), ""};
  }
}

// Whether a callback has refused its call. Throws if it has failed in any other way.
bool is_refused(const Driver& driver, const std::string& name, bool may_refuse,
                const std::function<C_Status()>& callback) {
  PD_SetError(PD_ERROR_DEVICE, "no reason was given");  // an earlier refusal must not count
  const C_Status status = callback();
  if (status == C_SUCCESS || status == C_WARNING) return false;
  if (may_refuse && PD_GetLastErrorCode() == PD_ERROR_UNSUPPORTED) return true;
  pd::fail(PD_ERROR_DEVICE, name, " on ", driver.place(), ": ", PD_GetLastErrorMessage());
}

// Device memory with guard bytes on both sides of `bytes`.
class GuardedBytes {
 public:
  GuardedBytes(const Driver& driver, const std::string& bytes, size_t offset, size_t salt)
      : start_(kGuardBytes + offset),
        written_(byte_pattern((bytes.size() / 4096 + 2) * 4096, salt)),
        buffer_(driver, RawBuffer::kDevice, written_.size()) {
    buffer_.write(written_.replace(start_, bytes.size(), bytes));
  }

  char* data() const { return buffer_.data() + start_; }
  bool is_unchanged() const { return buffer_.read() == written_; }

  void compare(const std::string& expected, const std::string& name) const {
    std::string actual = buffer_.read();
    const auto wrong = std::mismatch(expected.begin(), expected.end(), &actual[start_]).first;
    if (wrong != expected.end()) {
      const size_t at = wrong - expected.begin();
      const bool is_rest_unwritten = actual.substr(start_ + at) == written_.substr(start_ + at);
      throw DeviceFault((is_rest_unwritten ? "leaves the end of the result unwritten in "
                                           : "gives the wrong result in ") +
                            name,
                        "The first wrong byte is at " + std::to_string(at) + " of " +
                            std::to_string(expected.size()) + ".");
    }
    if (actual.replace(start_, expected.size(), written_, start_, expected.size()) != written_)
      throw DeviceFault("writes outside its range in " + name);
  }

 private:
  size_t start_;
  std::string written_;
  RawBuffer buffer_;
};

}  // namespace

Rank::Rank(const PD_PluginInfo& plugin, Link& link, Worker* worker, Partner* partner)
    : link_(link),
      worker_(worker),
      partner_(partner),
      places_(places_of(pd::Place(plugin.device_type))),
      driver_(places_[index() % places_.size()]),
      stream_(driver_) {}

std::array<std::string, 2> Rank::together(const std::string& activity,
                                          const std::function<std::string()>& step) {
  if (worker_) worker_->set_activity(activity);
  std::array<Record, 2> outcomes;
  link_.send(outcomes[index()] = outcome_of(step));
  const std::optional<Record> theirs = link_.receive();
  if (!theirs)
    throw DeviceFault(partner_ ? partner_->how_it_ended() + " on rank 1" : "rank 0 left");
  outcomes[other()] = *theirs;
  for (const Record& outcome : outcomes) {
    if (outcome.at(0) == kStepSkipped)
      throw SkipCase(static_cast<Status>(std::stoi(outcome.at(2))), outcome.at(1));
    if (outcome.at(0) != kStepFault) continue;
    const std::string where = &outcome == outcomes.data() ? "On rank 0." : "On rank 1.";
    throw DeviceFault(outcome.at(1), outcome.at(2).empty() ? where : where + " " + outcome.at(2));
  }
  return {outcomes[0].at(1), outcomes[1].at(1)};
}

void Rank::alone(int rank, const std::string& activity, const std::function<void()>& step) {
  together(activity, [&] { return rank == index() ? step() : void(), ""; });
}

std::string Rank::make_id() {
  return together("make_communicator_id", [&] {
    std::string id(PD_COMMUNICATOR_ID_BYTES, '\0');
    const auto make = [&] { return driver_.try_call(extension().make_communicator_id, id.data()); };
    if (index() == 0 && is_refused(driver_, "make_communicator_id", true, make))
      throw SkipCase(Status::kUnchecked, PD_GetLastErrorMessage());
    return id;
  })[0];
}

void Rank::create_communicator() {
  const std::string id = make_id();
  together("create_communicator for two ranks", [&] {
    try {
      driver_.call("create_communicator", extension().create_communicator, id.data(), index(), 2,
                   kCommunicatorTimeout, &communicator_);
    } catch (const pd::Error& error) {
      if (places_.size() > 1) throw;
      throw SkipCase(
          Status::kUnchecked,
          std::string("it has one device, and refuses two ranks there: ") + error.what());
    }
    return "";
  });
}

void Rank::destroy_communicator() {
  together("destroy_communicator", [&] {
    return driver_.call("destroy_communicator", extension().destroy_communicator, communicator_),
           "";
  });
}

// Queueing is a step of its own, so that no rank waits for one that has refused or failed.
bool Rank::run(const Exchange& exchange) {
  const std::string activity = exchange.name + " " + exchange.description;
  std::string wrong = exchange.expected;
  for (char& byte : wrong) byte = static_cast<char>(~byte);
  const GuardedBytes src(driver_, exchange.source, exchange.offset, 1 + index());
  const GuardedBytes dst(driver_, wrong, exchange.offset, 3 + index());
  const GuardedBytes& result = exchange.is_in_place ? src : dst;
  const auto refusals = together(activity, [&] {
    const auto queue = [&] { return exchange.queue(result.data(), src.data()); };
    return is_refused(driver_, exchange.name, exchange.may_be_refused, queue) ? "refused" : "";
  });
  if (refusals[0] != refusals[1])
    throw DeviceFault("refuses " + exchange.name + " on one rank only");
  if (!refusals[0].empty()) return false;
  together(activity, [&] {
    stream_.synchronize();
    result.compare(exchange.expected, exchange.name);
    if (!exchange.is_in_place && !src.is_unchanged())
      throw DeviceFault("changes the source in " + exchange.name);
    return "";
  });
  return true;
}

}  // namespace check
