// One of the two ranks in a check of collectives; partner.hpp introduces their processes.
#pragma once

#include "check/device_checks.hpp"
#include "check/partner.hpp"

namespace check {

// A case of a collective, as one rank sees it.
struct Exchange {
  std::string name;         // of the callback
  std::string description;  // such as "of 5 bytes"
  std::string source;
  std::string expected;
  // Calls the plugin, and returns its status.
  std::function<C_Status(char* dst, char* src)> queue;
  size_t offset = 0;  // of both addresses, from ones that are well aligned
  bool is_in_place = false;
  bool may_be_refused = false;
};

class Rank {
 public:
  // Rank 0 has `worker` and `partner`, and rank 1 has neither.
  Rank(const PD_PluginInfo& plugin, Link& link, Worker* worker, Partner* partner);

  int index() const { return worker_ ? 0 : 1; }
  int other() const { return 1 - index(); }
  const Driver& driver() const { return driver_; }
  const PD_DeviceExtension& extension() const { return driver_.extension(); }
  const RawStream& stream() const { return stream_; }
  PD_NativeCommunicator communicator() const { return communicator_; }

  // Runs `step` here while the other rank runs its own, and returns both results, rank 0's first.
  // If either step throws, then so do both ranks.
  std::array<std::string, 2> together(const std::string& activity,
                                      const std::function<std::string()>& step);
  // The same, for a step that only one of the ranks takes.
  void alone(int rank, const std::string& activity, const std::function<void()>& step);

  // Rank 0 makes a new id, and both get it. Throws SkipCase if the vendor's library is missing.
  std::string make_id();
  void create_communicator();
  void destroy_communicator();

  // Calls a collective's callback with the stream, the communicator and `args`.
  template <class Callback, class... Args>
  C_Status queue(Callback callback, Args... args) const {
    return driver_.try_call(callback, stream_.get(), communicator_, args...);
  }

  // Runs the case between guard bytes, and compares all of its memory. False if both ranks refuse
  // it.
  bool run(const Exchange& exchange);

 private:
  Link& link_;
  Worker* worker_;
  Partner* partner_;
  std::vector<pd::Place> places_;
  Driver driver_;
  RawStream stream_;
  PD_NativeCommunicator communicator_ = nullptr;
};

// The cases, in collective_cases.cpp.
void check_data_collectives(Rank& rank);
void check_reductions(Rank& rank);

}  // namespace check
