#include "device/plugin/search_path.h"

#include <dlfcn.h>
#include <link.h>
#include <lt/error.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <span>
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

/// Where the dynamic loader looks for the libraries of `module`: its run path, LD_LIBRARY_PATH and
/// the system's folders.
std::vector<fs::path> library_folders(const link_map& module) {
  const std::unique_ptr<void, int (*)(void*)> handle(dlopen(module.l_name, RTLD_LAZY | RTLD_NOLOAD),
                                                     dlclose);
  Dl_serinfo sizes{};
  if (!handle || dlinfo(handle.get(), RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  // The list and its names follow the struct in one block.
  std::vector<Dl_serinfo> block((sizes.dls_size / sizeof sizes) + 1, sizes);
  if (dlinfo(handle.get(), RTLD_DI_SERINFO, block.data()) != 0) return {};
  std::vector<fs::path> folders;
  for (const Dl_serpath& entry : std::span(&block[0].dls_serpath[0], sizes.dls_cnt))
    folders.emplace_back(entry.dls_name);
  return folders;
}

/// Beside a shared lt, beside a program of the same installation or build, among the libraries that
/// the loader knows, and where lt was meant to be installed.
std::vector<fs::path> own_folders() {
  std::vector<fs::path> folders;
  Dl_info symbol{};
  void* found = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folders), &symbol, &found, RTLD_DL_LINKMAP);
  const auto* module = static_cast<const link_map*>(found);
  // The program itself has an empty name, which leaves a relative folder that is ignored.
  if (module != nullptr) folders.push_back(fs::path(module->l_name).parent_path() / "lt");
  std::error_code ignored;
  folders.push_back(fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() /
                    "lib" / "lt");
  if (module != nullptr) {
    // pkg-config gives a static lt the plug-ins' folder itself, as a run path.
    for (const fs::path& folder : library_folders(*module))
      folders.push_back(folder.filename() == "lt" ? folder : folder / "lt");
  }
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
