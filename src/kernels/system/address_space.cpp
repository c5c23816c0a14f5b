#include "kernels/system/address_space.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

namespace lt::kernels {
namespace {

/// From a file with lines such as "VmSize:  1024 kB".
double bytes_in(const char* file, std::string_view label) {
  std::ifstream words(file);
  double kibibytes = 0;
  for (std::string word; words >> word;) {
    if (word == label && words >> kibibytes) break;
  }
  return kibibytes * 1024;
}

}  // namespace

double spare_address_space() {
  double spare = std::numeric_limits<double>::infinity();
  for (const auto& [resource, used] : {std::pair(RLIMIT_AS, "VmSize:"), {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    spare =
        std::min(spare, static_cast<double>(limit.rlim_cur) - bytes_in("/proc/self/status", used));
  }
  constexpr int kStrict = 2;
  int overcommit = 0;
  std::ifstream("/proc/sys/vm/overcommit_memory") >> overcommit;
  if (overcommit != kStrict) return spare;
  return std::min(spare, bytes_in("/proc/meminfo", "CommitLimit:") -
                             bytes_in("/proc/meminfo", "Committed_AS:"));
}

}  // namespace lt::kernels
