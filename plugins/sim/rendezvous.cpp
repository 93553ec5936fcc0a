#include "sim/rendezvous.hpp"

#include <pdplug/error.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <thread>
#include <vector>

namespace sim {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kNamePrefix = "pdplug-sim-";

struct Id {
  char name[64];     // of the socket
  char network[96];  // see this_network()
};

struct Greeting {
  int32_t rank;
  int32_t rank_count;
};

// Rank 0's answer. If `failure` is empty, the file comes with it.
struct Answer {
  char failure[256];
};

// Names this machine and network namespace, outside which the socket cannot be reached.
std::string this_network() {
  char boot[37] = "";
  const Descriptor file(open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
  if (!file.is_open() || read(file.get(), boot, sizeof boot - 1) < 0) boot[0] = '\0';
  struct stat status{};
  stat("/proc/thread-self/ns/net", &status);
  return std::string(boot) + "/" + std::to_string(status.st_ino);
}

struct flock lock_of(int rank) {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = rank;
  lock.l_len = 1;
  return lock;
}

Descriptor open_for_rank(const Descriptor& file, int rank) {
  Descriptor own = reopen(file);
  struct flock lock = lock_of(rank);
  checked_call(fcntl(own.get(), F_OFD_SETLK, &lock), "fcntl");
  return own;
}

Descriptor new_socket() {
  return Descriptor(
      checked_call(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"));
}

bool is_same_user(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid();
}

// An Answer, in the form that sendmsg and recvmsg take, with room for one descriptor.
struct Envelope {
  Envelope() {
    header.msg_iov = &body;
    header.msg_iovlen = 1;
    header.msg_control = control;
    header.msg_controllen = sizeof control;
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  Answer answer{};
  iovec body{&answer, sizeof answer};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header{};
};

// If the rank has gone meanwhile, the first collective finds that out.
void send_file(const Descriptor& socket, const Descriptor& file) {
  Envelope envelope;
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  const int number = file.get();
  std::memcpy(CMSG_DATA(rights), &number, sizeof number);
  sendmsg(socket.get(), &envelope.header, MSG_NOSIGNAL);
}

void send_failure(const Descriptor& socket, const char* failure) {
  Answer answer{};
  std::snprintf(answer.failure, sizeof answer.failure, "%s", failure);
  send(socket.get(), &answer, sizeof answer, MSG_NOSIGNAL);
}

class Meeting {
 public:
  Meeting(const Id& id, int rank_count, double timeout_seconds)
      : rank_count_(rank_count),
        timeout_seconds_(timeout_seconds),
        deadline_(Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                     std::chrono::duration<double>(timeout_seconds))) {
    address_.sun_family = AF_UNIX;
    std::memcpy(address_.sun_path + 1, id.name, sizeof id.name);  // a leading 0 makes it abstract
  }

  Descriptor host(size_t bytes);
  Descriptor join(int rank);

 private:
  const sockaddr* address() const { return reinterpret_cast<const sockaddr*>(&address_); }
  bool becomes_readable(const Descriptor& socket) const;
  void admit_all(const Descriptor& listener, std::vector<Descriptor>& guests,
                 std::vector<int>& ranks) const;
  [[noreturn]] void fail_without(const std::string& missing) const {
    pd::fail(PD_ERROR_DEVICE, missing, " did not arrive within the timeout of ", timeout_seconds_,
             " seconds");
  }

  int rank_count_;
  double timeout_seconds_;
  Clock::time_point deadline_;
  sockaddr_un address_{};
};

// False once the deadline has passed.
bool Meeting::becomes_readable(const Descriptor& socket) const {
  for (pollfd watched{socket.get(), POLLIN, 0};;) {
    const int64_t left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now()).count();
    if (left <= 0) return false;
    if (poll(&watched, 1, static_cast<int>(std::min<int64_t>(left, 60'000))) > 0) return true;
  }
}

// `ranks[i]` is the rank that `guests[i]` has claimed.
void Meeting::admit_all(const Descriptor& listener, std::vector<Descriptor>& guests,
                        std::vector<int>& ranks) const {
  const auto has_come = [&](int rank) { return std::count(ranks.begin(), ranks.end(), rank) > 0; };
  while (static_cast<int>(ranks.size()) + 1 < rank_count_) {
    if (!becomes_readable(listener)) {
      std::string missing;
      for (int rank = 1; rank < rank_count_; ++rank) {
        if (!has_come(rank)) missing += (missing.empty() ? "" : ", ") + std::to_string(rank);
      }
      fail_without((missing.find(',') == std::string::npos ? "rank " : "ranks ") + missing);
    }
    Descriptor guest(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!guest.is_open() && errno != EAGAIN && errno != ECONNABORTED) checked_call(-1, "accept");
    Greeting greeting{};
    if (!guest.is_open() || !is_same_user(guest) || !becomes_readable(guest) ||
        recv(guest.get(), &greeting, sizeof greeting, 0) != sizeof greeting)
      continue;
    guests.push_back(std::move(guest));
    pd::require(greeting.rank_count == rank_count_, "rank 0 counts ", rank_count_,
                " ranks, but rank ", greeting.rank, " counts ", greeting.rank_count);
    pd::require(!has_come(greeting.rank), "two callers claim to be rank ", greeting.rank);
    ranks.push_back(greeting.rank);
  }
}

Descriptor Meeting::host(size_t bytes) {
  const Descriptor listener = new_socket();
  if (bind(listener.get(), address(), sizeof address_) != 0) {
    pd::require(errno != EADDRINUSE, "two callers claim to be rank 0");
    checked_call(-1, "bind");
  }
  checked_call(listen(listener.get(), SOMAXCONN), "listen");
  std::vector<Descriptor> guests;
  try {
    std::vector<int> ranks;
    admit_all(listener, guests, ranks);
    const Descriptor file(checked_call(memfd_create("pdplug-sim", MFD_CLOEXEC), "memfd_create"));
    checked_call(fchmod(file.get(), S_IRUSR | S_IWUSR), "fchmod");
    checked_call(ftruncate(file.get(), static_cast<off_t>(bytes)), "ftruncate");
    // Every lock is taken before any rank can look for one.
    Descriptor own = open_for_rank(file, 0);
    std::vector<Descriptor> theirs;
    theirs.reserve(ranks.size());
    for (const int rank : ranks) theirs.push_back(open_for_rank(file, rank));
    for (size_t i = 0; i < guests.size(); ++i) send_file(guests[i], theirs[i]);
    return own;
  } catch (const std::exception& error) {
    for (const Descriptor& guest : guests) send_failure(guest, error.what());
    throw;
  }
}

Descriptor Meeting::join(int rank) {
  const Descriptor host = new_socket();
  for (std::chrono::microseconds pause(200); connect(host.get(), address(), sizeof address_) != 0;
       pause = std::min(2 * pause, std::chrono::microseconds(20'000))) {
    if (errno != ECONNREFUSED && errno != EAGAIN) checked_call(-1, "connect");
    if (Clock::now() > deadline_) fail_without("rank 0");
    std::this_thread::sleep_for(pause);
  }
  if (!is_same_user(host)) pd::fail(PD_ERROR_DEVICE, "rank 0 belongs to another user");
  const Greeting greeting{rank, rank_count_};
  send(host.get(), &greeting, sizeof greeting, MSG_NOSIGNAL);  // a failure shows in the answer
  if (!becomes_readable(host)) fail_without("a rank other than 0 and " + std::to_string(rank));

  Envelope envelope;
  if (recvmsg(host.get(), &envelope.header, MSG_CMSG_CLOEXEC) != sizeof(Answer))
    pd::fail(PD_ERROR_DEVICE, "rank 0 left before it had admitted rank ", rank);
  if (envelope.answer.failure[0]) pd::fail(PD_ERROR_DEVICE, envelope.answer.failure);
  const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  if (!rights) pd::fail(PD_ERROR_DEVICE, "this process has too many open files");
  int number = -1;
  std::memcpy(&number, CMSG_DATA(rights), sizeof number);
  return Descriptor(number);
}

}  // namespace

int checked_call(int result, const char* what) {
  if (result < 0)
    pd::fail(PD_ERROR_DEVICE, what, " failed: ", std::generic_category().message(errno));
  return result;
}

void make_communicator_id(void* id) {
  uint64_t random[2] = {};
  checked_call(static_cast<int>(getrandom(random, sizeof random, 0)), "getrandom");
  Id made{};
  std::snprintf(made.name, sizeof made.name, "%s%016" PRIx64 "%016" PRIx64,
                std::string(kNamePrefix).c_str(), random[0], random[1]);
  this_network().copy(made.network, sizeof made.network - 1);
  std::memcpy(id, &made, sizeof made);
}

Descriptor meet_ranks(const void* id, int rank, int rank_count, double timeout_seconds,
                      size_t bytes) {
  Id given{};
  std::memcpy(&given, id, sizeof given);
  given.network[sizeof given.network - 1] = '\0';
  pd::require(std::string_view(given.name, kNamePrefix.size()) == kNamePrefix,
              "the id was not made by sim");
  if (this_network() != given.network) {
    pd::fail(PD_ERROR_UNSUPPORTED, "the id comes from another machine or network namespace, and ",
             "sim has collectives only within one");
  }
  Meeting meeting(given, rank_count, timeout_seconds);
  return rank == 0 ? meeting.host(bytes) : meeting.join(rank);
}

Descriptor reopen(const Descriptor& file) {
  const std::string path = "/proc/thread-self/fd/" + std::to_string(file.get());
  return Descriptor(checked_call(open(path.c_str(), O_RDWR | O_CLOEXEC), "opening shared memory"));
}

bool is_present(const Descriptor& file, int rank) {
  struct flock lock = lock_of(rank);
  checked_call(fcntl(file.get(), F_OFD_GETLK, &lock), "fcntl");
  return lock.l_type != F_UNLCK;
}

}  // namespace sim
