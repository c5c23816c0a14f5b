#include <iostream>
#include <stdexcept>

#include "conformance/options.h"
#include "conformance/run.h"
#include "conformance/selection.h"

namespace lt::conformance {
namespace {

Target target_of(const Options& options) {
  std::vector<Device> loaded;
  for (const std::string& path : options.drivers) {
    const std::vector<Device> more = load_driver(path);
    loaded.insert(loaded.end(), more.begin(), more.end());
  }
  Device device;
  if (!options.device.empty()) {
    device = Device(options.device);
  } else if (!options.drivers.empty()) {
    if (loaded.empty()) throw std::runtime_error(options.drivers.front() + " has no device");
    device = loaded.front();
  }
  return {device, options.allowance ? options.allowance : Allowance::default_for(device)};
}

/// Prints why not.
bool passes(const Line& line, const Target& target) {
  std::string name = line.place;
  std::string failure;
  try {
    const Argument test = parse_line(line.text);
    name += " " + test["name"].text;
    failure = test["runs"].items.empty() ? "the case has no runs" : failure_of(test, target);
  } catch (const std::exception& error) {
    failure = error.what();
  }
  if (!failure.empty()) std::cout << name << ": " << failure << '\n' << std::flush;
  return failure.empty();
}

bool all_pass(const Options& options) {
  const Target target = target_of(options);
  int passed = 0;
  int failed = 0;
  for (const Line& line : selected_lines(options)) ++(passes(line, target) ? passed : failed);
  std::cout << passed << " passed, " << failed << " failed on " << target.device.name() << '\n';
  return failed == 0 && passed > 0;
}

}  // namespace
}  // namespace lt::conformance

int main(int count, char** words) try {
  const auto options =
      lt::conformance::parse_options(std::vector<std::string>(words + 1, words + count));
  if (!options.help) return lt::conformance::all_pass(options) ? 0 : 1;
  std::cout << lt::conformance::usage();
  return 0;
} catch (const std::invalid_argument& error) {
  std::cerr << "lt_conformance: " << error.what() << "\nSee lt_conformance --help.\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << "lt_conformance: " << error.what() << '\n';
  return 2;
}
