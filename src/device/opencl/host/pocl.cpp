#include "device/opencl/host/pocl.h"

#include <sched.h>

#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace lt::opencl {
namespace {

constexpr const char* kHwlocVariable = "HWLOC_PLUGINS_PATH";

std::optional<std::string> hwloc_variable() {
  const char* value = std::getenv(kHwlocVariable);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

long pocl_workers() {
  if (const char* chosen = std::getenv("POCL_MAX_PTHREAD_COUNT"))
    return std::strtol(chosen, nullptr, 10);
  cpu_set_t usable{};
  sched_getaffinity(0, sizeof usable, &usable);
  return CPU_COUNT(&usable);
}

}  // namespace

bool has_threads_for_pocl() {
  std::mutex all_started;
  std::vector<std::jthread> threads;
  const std::scoped_lock lock(all_started);
  try {
    for (long left = pocl_workers() + 1; left > 0; --left)
      threads.emplace_back([&] { const std::scoped_lock wait(all_started); });
  } catch (const std::system_error&) {
    return false;
  }
  return true;
}

HwlocVariableGuard::HwlocVariableGuard() : before_(hwloc_variable()) {}

HwlocVariableGuard::~HwlocVariableGuard() {
  if (hwloc_variable() == before_) return;
  before_ ? setenv(kHwlocVariable, before_->c_str(), 1) : unsetenv(kHwlocVariable);
}

}  // namespace lt::opencl
