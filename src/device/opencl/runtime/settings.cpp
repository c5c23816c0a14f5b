#include "device/opencl/runtime/settings.h"

#include <cstdlib>
#include <string>

#include "device/opencl/runtime/api.h"
#include "device/opencl/text.h"

namespace lt::opencl {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::filesystem::path cache_folder() {
  std::string chosen = variable("LT_OPENCL_CACHE");
  if (chosen == "0") return {};
  if (chosen.starts_with('/')) return chosen;
  // Otherwise "off" would be a folder, and code would be loaded from the working directory.
  if (!chosen.empty())
    throw Failure(cat("LT_OPENCL_CACHE must be an absolute path or 0, but is \"", chosen, "\""));
  if (const std::string base = variable("XDG_CACHE_HOME"); base.starts_with('/'))
    return base + "/lt/opencl";
  if (const std::string home = variable("HOME"); home.starts_with('/'))
    return home + "/.cache/lt/opencl";
  return {};
}

}  // namespace

Settings read_settings() {
  const std::string f64 = variable("LT_OPENCL_F64");
  if (!f64.empty() && f64 != "0" && f64 != "1")
    throw Failure(cat("LT_OPENCL_F64 must be 0 or 1, but is \"", f64, "\""));
  return {.allows_f64 = f64 != "0", .cache = cache_folder()};
}

}  // namespace lt::opencl
