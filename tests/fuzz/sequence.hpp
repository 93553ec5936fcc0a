// The state of one input of the calls target, which is a series of steps on a few handles.
#pragma once

#include <atomic>
#include <list>

#include "tensors.hpp"

namespace fuzz {

using Handles = std::vector<PD_Tensor*>;

// What a call by name and a bound op both start from.
struct Request {
  explicit Request(Choices& choices);

  const PD_OpInfo* info;  // null if there is no such op
  std::string op;
  PD_Place* place;
  GivenAttrs attrs;
};

class Sequence {
 public:
  explicit Sequence(std::string_view input);
  // Deletes every handle, after which nothing may be left on a device or unreleased.
  ~Sequence();
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;

  void run();

 private:
  // Memory that a tensor was made on. Its release frees it, so that ASan sees any later use.
  struct Loan {
    std::vector<char> bytes;
    std::optional<std::vector<char>> read_only_bytes;
    std::atomic<int> releases{0};
    bool owed = false;
    static void release(void* loan);
  };

  using Slots = std::array<Owned<PD_Tensor>, 16>;

  // What a recording's body did. If it ran eagerly too, with an equal trace that is repeatable, a
  // replay must give the eager run's values.
  struct Trace {
    PD_Place* place = nullptr;
    std::vector<bool> successes;
    bool is_repeatable = true;
  };

  // A recording, and its program if it has one. Either may be deleted first.
  struct Recorded {
    std::string body;  // the input's bytes for the steps that were recorded
    // The tensors that the body starts with. The first are inputs, and the program keeps the rest.
    std::vector<Owned<PD_Tensor>> operands;
    size_t input_count = 0;
    std::vector<size_t> output_slots;
    Trace trace;
    Owned<PD_Recording> recording;
    Owned<PD_Program> program;
  };

  // Each step returns false if its call failed. calls.cpp:
  bool make_tensor();
  bool lend_memory();
  bool make_view();
  bool change_description();
  bool convert();
  bool copy();
  bool pass_through_dlpack();
  bool clear();
  // op_calls.cpp:
  bool call_by_name();
  bool bind();
  bool call_bound();
  bool infer();
  bool call(const Request& request, const PD_BoundOp* bound);
  // stream_calls.cpp:
  bool use_streams();
  void delete_streams();
  // program_calls.cpp:
  bool record();
  bool use_program();
  bool replay(const Recorded& recorded);
  Trace run_body(std::string_view body, PD_Place* place, const Handles& operands, Slots& slots);
  // collective_calls.cpp:
  bool use_communicator();

  // Takes at most `count` steps, and says which succeeded.
  std::vector<bool> take_steps(size_t count);

  Owned<PD_Tensor>& slot() { return slots_[choices_.below(slots_.size())]; }
  // Mostly the tensor in a slot, and otherwise null or a list that lasts for the step.
  PD_Tensor* argument();
  bool keep(PD_Tensor* made);

  Choices choices_;
  // Reading values waits for the devices, so only some steps do, and the others leave work queued.
  bool checks_values_ = false;
  Trace* body_trace_ = nullptr;  // set while the steps are those of a body
  Slots slots_;
  struct List {
    Owned<PD_Tensor> handle;
    std::vector<PD_Tensor*> items;
  };
  std::vector<List> lists_;
  std::list<Loan> loans_;
  std::optional<Request> bound_request_;
  Owned<PD_BoundOp> bound_;
  struct Queues {
    std::array<PD_Stream, 3> streams{};  // the first stays null, which is the default stream
    std::array<PD_Event, 2> events{};
  };
  std::array<Recorded, 2> recorded_;
  // These two have one for each of places().
  std::array<Queues, 3> queues_;
  std::array<Owned<PD_Communicator>, 3> communicators_;
};

// One of places(), or null.
PD_Place* choose_place(Choices& choices);

}  // namespace fuzz
