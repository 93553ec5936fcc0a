#include "console.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "common/descriptor.hpp"
#include "common/text.hpp"

namespace cli {
namespace {

int real_stdout = STDOUT_FILENO;

void print_message(std::string text, std::string_view message) {
  for (const std::string_view line : common::split_lines(message))
    text += common::printable(line) + "\n";
  common::write_all(STDERR_FILENO, text);
}

}  // namespace

void reserve_stdout() {
  // Otherwise a file that is opened later could take a closed stream's number, and its messages.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) return;
  }
  const int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (copy < 0) return;
  real_stdout = copy;
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

void print(std::string_view text) {
  if (!common::write_all(real_stdout, text))
    throw std::system_error(errno, std::generic_category(), "cannot write to stdout");
}

void print_warning(std::string_view message) { print_message("pdplug: warning: ", message); }
void print_error(std::string_view message) { print_message("pdplug: error: ", message); }

}  // namespace cli
