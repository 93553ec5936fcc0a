// Ranks in processes of their own. The other rank is this program again, running a hidden test.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "collectives/ranks.hpp"

using namespace support;

namespace {

constexpr const char* kIdVariable = "PDPLUG_TEST_ID_FILE";

// Rank 0 of two, once both have taken part in one sum.
class WithPeer {
 public:
  explicit WithPeer(const char* peer_test) {
    const pd::Communicator::Id id = pd::Communicator::make_id("sim:0");
    std::ofstream(id_file_).write(reinterpret_cast<const char*>(id.data()), sizeof id);
    const ScopedEnv file(kIdVariable, id_file_.c_str());
    const ScopedEnv trace("PDPLUG_TRACE", trace_file.c_str());
    const char* const arguments[] = {"peer", peer_test, "--out", "/dev/null", nullptr};
    REQUIRE(posix_spawn(&peer, "/proc/self/exe", nullptr, nullptr, const_cast<char**>(arguments),
                        environ) == 0);
    group = std::make_unique<pd::Communicator>("sim:0", id, 0, 2, kAmpleTimeout);
    group->all_reduce(x, x);
    CHECK(values(x) == Floats{10, 11, 12});
  }

  int peer_status() const {
    int status = -1;
    waitpid(peer, &status, 0);
    return status;
  }

  const Tensor x = counting({3}, "sim:0");
  const std::string trace_file = new_folder() + "/trace.json";
  pid_t peer = 0;
  std::unique_ptr<pd::Communicator> group;

 private:
  const std::string id_file_ = new_folder() + "/id";
};

pd::Communicator join_as_peer() {
  pd::Communicator::Id id{};
  const char* const path = std::getenv(kIdVariable);
  REQUIRE(path);
  std::ifstream(path).read(reinterpret_cast<char*>(id.data()), sizeof id);
  pd::Communicator group("sim:1", id, 1, 2, kAmpleTimeout);
  const Tensor x = filled(10, {3}, "sim:1");
  group.all_reduce(x, x);
  REQUIRE(values(x) == Floats{10, 11, 12});
  return group;
}

// Returns once rank 0 has got this far too, and has sent a message to say so.
void wait_for_go(const pd::Communicator& group) {
  const Tensor x = filled(0, {3}, "sim:1");
  group.send_and_receive({}, {{x, 0}});
  values(x);
}

size_t open_descriptors() {
  const std::filesystem::directory_iterator entries("/proc/self/fd");
  return std::distance(begin(entries), end(entries));
}

}  // namespace

TEST_CASE("peer that forks", "[.]") {
  auto group = std::make_unique<pd::Communicator>(join_as_peer());
  const pid_t child = fork();
  if (child == 0) {
    PD_Status status = C_SUCCESS;
    PD_CommunicatorAbort(group->handle(), &status);
    const bool is_told = contains(PD_GetLastErrorMessage(), "cannot be used after fork");
    group.reset();
    _exit(status != C_SUCCESS && is_told ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  const Tensor x = filled(7, {3}, "sim:1");
  group->broadcast(x, 1);
}

TEST_CASE("a rank's child of fork does not disturb it, and the trace has each collective") {
  const Sim sim;
  const size_t descriptors = open_descriptors();
  WithPeer ranks("peer that forks");
  ranks.group->broadcast(ranks.x, 1);
  CHECK(values(ranks.x) == Floats{7, 7, 7});
  CHECK(ranks.peer_status() == 0);
  ranks.group.reset();
  CHECK(open_descriptors() == descriptors);
  std::ostringstream trace;
  trace << std::ifstream(ranks.trace_file).rdbuf();
  for (const char* text : {"\"all_reduce\"", "\"broadcast\"", "\"collective\"", "\"1 of 2\""})
    CHECK(contains(trace.str(), text));
}

// Its child lives until rank 0's process closes the pipe, as a data loader's worker might.
TEST_CASE("peer that is killed", "[.]") {
  const pd::Communicator group = join_as_peer();
  if (fork() == 0) {
    char byte = 0;
    _exit(static_cast<int>(read(std::stoi(std::getenv("PDPLUG_TEST_PIPE")), &byte, 1)));
  }
  wait_for_go(group);
  raise(SIGKILL);
}

TEST_CASE_METHOD(Sim, "a rank that is killed is noticed, though its child lives on") {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  fcntl(ends[1], F_SETFD, FD_CLOEXEC);
  const ScopedEnv pipe_end("PDPLUG_TEST_PIPE", std::to_string(ends[0]).c_str());
  const WithPeer ranks("peer that is killed");
  ranks.group->send_and_receive({{ranks.x, 1}}, {});
  ranks.group->all_reduce(ranks.x, ranks.x);
  CHECK_FAILS(values(ranks.x), DEVICE, "rank 1 has died");
  CHECK_FAILS(ranks.group->check(), DEVICE, "rank 1 has died");
  CHECK(WIFSIGNALED(ranks.peer_status()));
  CHECK(values(counting({2}, first)) == Floats{0, 1});
  for (const int end : ends) close(end);
}

TEST_CASE("peer that leaves work pending", "[.]") {
  static const pd::Communicator* const never_deleted = new pd::Communicator(join_as_peer());
  wait_for_go(*never_deleted);
  const Tensor x = filled(0, {3}, "sim:1");
  never_deleted->all_reduce(x, x);
}

TEST_CASE_METHOD(Sim,
                 "a process that ends with a collective pending aborts it, and does not hang") {
  const WithPeer ranks("peer that leaves work pending");
  ranks.group->send_and_receive({{ranks.x, 1}}, {});
  first.synchronize();
  CHECK(ranks.peer_status() == 0);
  CHECK_FAILS(ranks.group->check(), DEVICE, "rank 1 has aborted");
}
