#include "device/plugin/search_path.h"

#include <dlfcn.h>
#include <lt/error.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <sstream>

namespace lt::device {
namespace {

namespace fs = std::filesystem;

struct Added {
  std::mutex mutex;
  std::vector<fs::path> folders;
};

Added& added() {
  static Added& instance = *new Added();
  return instance;
}

/// Beside a shared lt, beside a program of the same installation or build, and where it was
/// meant to be installed.
std::vector<fs::path> own_folders() {
  std::vector<fs::path> folders;
  Dl_info module{};
  if (dladdr(reinterpret_cast<void*>(&own_folders), &module) != 0 && module.dli_fname != nullptr &&
      fs::path(module.dli_fname).filename().string().find(".so") != std::string::npos) {
    folders.push_back(fs::path(module.dli_fname).parent_path() / "lt");
  }
  std::error_code ignored;
  folders.push_back(fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() /
                    "lib" / "lt");
  folders.emplace_back(LT_DEFAULT_DRIVERS);
  return folders;
}

}  // namespace

std::vector<fs::path> search_path() {
  std::vector<fs::path> places;
  const char* variable = std::getenv("LT_DRIVER_PATH");
  std::istringstream entries(variable != nullptr ? variable : "");
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (!entry.empty() && !places.emplace_back(entry).is_absolute())
      throw Error(ErrorKind::device,
                  "LT_DRIVER_PATH must hold absolute paths, but has \"" + entry + "\"");
  }
  const auto add = [&](const fs::path& folder) {
    if (folder.is_absolute() && std::ranges::count(places, folder) == 0) places.push_back(folder);
  };
  const std::scoped_lock lock(added().mutex);
  std::ranges::for_each(added().folders, add);
  std::ranges::for_each(own_folders(), add);
  return places;
}

void add_to_search_path(const fs::path& folder) {
  const std::scoped_lock lock(added().mutex);
  added().folders.push_back(folder);
}

}  // namespace lt::device
