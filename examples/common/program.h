#pragma once

#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace common {

/// Throws if anything written to standard output was lost.
inline void flush_output() {
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
}

/// The body of an example's `main`: prints `usage()` for `--help`, and else returns `run(options)`.
/// Prints any exception, and returns the exit status 2 for `std::invalid_argument` or 1 for others.
int run_program(const char* name, int argc, char** argv, auto parse, auto usage, auto run,
                bool check_output = true) try {
  const auto options = parse(std::vector<std::string>(argv + 1, argv + argc));
  if (options.help) std::cout << usage();
  const int status = options.help ? 0 : run(options);
  if (check_output) flush_output();
  return status;
} catch (const std::invalid_argument& error) {
  std::cerr << name << ": " << error.what() << "\nSee " << name << " --help.\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << name << ": " << error.what() << '\n';
  return 1;
}

}  // namespace common
