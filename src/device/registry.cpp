#include "device/registry.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <mutex>

#include "device/plugin/library.h"
#include "device/plugin/plugin_driver.h"
#include "device/plugin/search_path.h"

namespace lt::device {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "lt-driver-";
constexpr std::string_view kSuffix = ".so";

[[noreturn]] void fail(const std::string& problem) { throw Error(ErrorKind::device, problem); }

std::atomic<bool> any_loaded{false};

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// The names of the drivers that a folder has files for.
std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string file = entry.path().filename().string();
    if (file.starts_with(kPrefix) && file.ends_with(kSuffix))
      names.push_back(file.substr(kPrefix.size(), file.size() - kPrefix.size() - kSuffix.size()));
  }
  return names;
}

/// All but `opened` need the lock.
struct Registry {
  const lt_driver& load(const fs::path& file) {
    require_own_drivers();
    any_loaded = true;
    const lt_driver& table = load_library(file);
    if (drivers.try_emplace(table.name, &table).first->second != &table)
      fail("cannot load the driver " + file.string() + ": another is called " + table.name +
           " already");
    return table;
  }

  const lt_driver& driver_named(const std::string& name) {
    if (drivers.contains(name)) return *drivers[name];
    const std::string file = std::string(kPrefix).append(name).append(kSuffix);
    std::string tried;
    for (const fs::path& place : search_path()) {
      if (is_file(place)) load(place);
      if (is_file(place / file)) load(place / file);
      if (drivers.contains(name)) return *drivers[name];
      tried += (tried.empty() ? "" : ", ") + place.string();
    }
    fail("there is no driver called \"" + name + "\": looked for " + file + " in " + tried);
  }

  ir::DeviceId open(const lt_driver& driver, int index) {
    require_own_drivers();
    const std::string name = std::string(driver.name) + ":" + std::to_string(index);
    if (const auto found = ids.find(name); found != ids.end()) return found->second;
    lt_message why{};
    if (const int count = count_devices(driver, why); index >= count) {
      const std::string remark = text_of(why);
      fail("there is no device " + name + ": the driver finds " + std::to_string(count) +
           (remark.empty() ? "" : " (" + remark + ")"));
    }
    const auto id = static_cast<ir::DeviceId>(ids.size()) + 1;
    if (id == std::ssize(opened))
      fail("at most " + std::to_string(id - 1) + " devices can be opened");
    opened[id] = new PluginDriver(driver, index, name, id);
    return ids[name] = id;
  }

  static int count_devices(const lt_driver& driver, lt_message& why) {
    require_own_drivers();
    std::int32_t count = 0;
    if (driver.count_devices(&count, &why) != LT_OK)
      fail(std::string("the driver ") + driver.name + " cannot list its devices: " + text_of(why));
    return count;
  }

  std::vector<std::string> open_all(const lt_driver& driver) {
    lt_message why{};
    std::vector<std::string> names(std::max(count_devices(driver, why), 0));
    for (int i = 0; i < std::ssize(names); ++i)
      names[i] = opened[open(driver, i)].load()->abilities().name;
    return names;
  }

  std::mutex mutex;
  std::map<std::string, const lt_driver*> drivers;
  std::map<std::string, ir::DeviceId> ids;
  std::array<std::atomic<const PluginDriver*>, 256> opened{};
};

Registry& registry() {
  static Registry& instance =
      *new Registry();  // Never destroyed: the host's tensors may outlive it.
  return instance;
}

}  // namespace

ir::DeviceId find_device(std::string_view name) {
  if (name == "cpu" || name == "cpu:0") return ir::kCpu;
  const std::string driver(name.substr(0, name.find(':')));
  const std::string number(driver.size() == name.size() ? "0" : name.substr(driver.size() + 1));
  int index = -1;
  const char* end = number.data() + number.size();
  if (!is_driver_name(driver) || std::from_chars(number.data(), end, index).ptr != end || index < 0)
    fail("there is no device \"" + std::string(name) +
         R"(": a name is like "cpu", "opencl" or "opencl:1")");
  const std::scoped_lock lock(registry().mutex);
  return registry().open(registry().driver_named(driver), index);
}

const Driver& accelerator(ir::DeviceId id) { return *registry().opened[id]; }

std::string description_of(ir::DeviceId id) {
  return id == ir::kCpu ? "the host's processor" : registry().opened[id].load()->description();
}

std::vector<std::string> load_driver(const std::string& path) {
  if (path.find('/') == std::string::npos || path.find('\0') != std::string::npos)
    fail("the driver must be given by a path with a folder in it, but got \"" + path + "\"");
  const std::scoped_lock lock(registry().mutex);
  // By an absolute path, since the loader knows a library by its name, wherever that led before.
  std::error_code ignored;
  const fs::path absolute = fs::absolute(path, ignored);
  return registry().open_all(registry().load(absolute.empty() ? fs::path(path) : absolute));
}

std::vector<std::string> load_all_drivers() {
  const auto attempt = [](const auto& action) {
    try {
      action();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): asking for the device says why.
    }
  };
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  for (const fs::path& place : search_path()) {
    if (is_file(place)) attempt([&] { all.load(place); });
    for (const std::string& name : names_in(place)) attempt([&] { all.driver_named(name); });
  }
  std::vector<std::string> names;
  for (const auto& entry : all.drivers)
    attempt([&] { std::ranges::move(all.open_all(*entry.second), std::back_inserter(names)); });
  return names;
}

void disown_drivers() { drivers_are_inherited = any_loaded; }

void add_driver_folder(const char* folder) { add_to_search_path(folder); }

std::int64_t accelerator_bytes() { return PluginDriver::live_bytes(); }

}  // namespace lt::device
