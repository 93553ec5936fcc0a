#include "check/partner.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <system_error>

namespace check {

// If the other process has ended, the next receive() says so.
void Link::send(const Record& record) const {
  const std::string bytes = packed(record);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) rest.remove_prefix(count);
  }
}

std::optional<Record> Link::receive() {
  for (;;) {
    std::string_view rest = received_;
    if (std::optional<Record> record = take_record(rest)) {
      received_.erase(0, received_.size() - rest.size());
      return record;
    }
    char buffer[4096];
    const ssize_t count = read(socket_.get(), buffer, sizeof buffer);
    if (count > 0) received_.append(buffer, count);
    if (count == 0 || (count < 0 && errno != EINTR)) return std::nullopt;
  }
}

Partner::Partner(const std::function<void(Link&)>& job) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a socket");
  link_ = std::make_unique<Link>(common::Descriptor(ends[0]));
  Link theirs{common::Descriptor(ends[1])};
  process_ = std::make_unique<common::ChildProcess>([&](int) {
    link_.reset();
    job(theirs);
  });
}

std::string Partner::how_it_ended() {
  for (std::string unused; process_->poll(unused);) poll(nullptr, 0, 1);
  return process_->how_it_ended();
}

}  // namespace check
