#include "kernels/system/cpu_quota.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace lt::kernels {
namespace {

namespace fs = std::filesystem;

/// Reads one cgroup's quota. The absence of a limit is written "max" in version 2, and -1 in
/// version 1.
std::optional<double> quota_in(const fs::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<double>(quota) / static_cast<double>(period);
}

bool lists_cpu(const std::string& names) {
  return ("," + names + ",").find(",cpu,") != std::string::npos;
}

/// The kernel writes a space in a path, and a few other characters, as a backslash and three octal
/// digits.
fs::path unescaped(std::string text) {
  for (std::size_t at = text.find('\\'); at != std::string::npos && at + 3 < text.size();
       at = text.find('\\', at + 1))
    text.replace(at, 4, 1,
                 static_cast<char>(std::strtol(text.substr(at + 1, 3).c_str(), nullptr, 8)));
  return text;
}

/// A mounted cgroup hierarchy: the group `top` and its descendants appear under `point`.
struct Mount {
  fs::path top, point;
  bool is_version_2;
};

std::vector<Mount> mounts_with_cpu(const fs::path& root) {
  std::vector<Mount> mounts;
  std::ifstream lines(root / "proc/self/mountinfo");
  // Each line is: ID PARENT DEVICE TOP POINT OPTIONS [TAG...] - TYPE SOURCE CONTROLLERS
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    const std::vector<std::string> fields(std::istream_iterator<std::string>(words), {});
    const auto dash = std::ranges::find(fields, "-");
    if (fields.size() < 6 || fields.end() - dash < 3) continue;
    if (dash[1] == "cgroup2" || (dash[1] == "cgroup" && lists_cpu(fields.back())))
      mounts.push_back({unescaped(fields[3]), unescaped(fields[4]), dash[1] == "cgroup2"});
  }
  return mounts;
}

}  // namespace

std::optional<double> cpu_quota(const fs::path& root) {
  std::optional<double> least;
  const std::vector<Mount> mounts = mounts_with_cpu(root);
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is NUMBER:CONTROLLERS:PATH, with no controllers in version 2.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    for (const Mount& mount : mounts) {
      if (mount.is_version_2 ? !controllers.empty() : !lists_cpu(controllers)) continue;
      fs::path group = fs::path(path).lexically_relative(mount.top);
      if (group.empty() || *group.begin() == "..") continue;
      // Every ancestor that is visible limits it too.
      for (;; group = group.parent_path()) {
        if (const auto quota = quota_in(root / mount.point.relative_path() / group))
          least = std::min(least.value_or(*quota), *quota);
        if (group.empty()) break;
      }
    }
  }
  return least;
}

}  // namespace lt::kernels
