// Turns the outcome of a subcommand into an exit code.
#include <new>

#include "commands.hpp"
#include "console.hpp"

int main(int argc, char** argv) {
  try {
    cli::reserve_stdout();
    cli::run_command_line(argc, argv);
    return 0;
  } catch (const cli::UsageError& error) {
    cli::print_error(error.what());
    return 2;
  } catch (const cli::ReportedFailure&) {
    return 1;
  } catch (const std::bad_alloc&) {
    cli::print_error("out of host memory");
  } catch (const std::exception& error) {
    cli::print_error(error.what());
  }
  return 1;
}
