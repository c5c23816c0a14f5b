#include "device/gpu/runtime/settings.h"

#include <cstdlib>

#include "device/gpu/failure.h"
#include "device/gpu/text.h"

namespace lt::gpu {
namespace {

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

}  // namespace

bool is_switched_on(const std::string& name) {
  const std::string value = variable(name);
  if (!value.empty() && value != "0" && value != "1")
    throw Failure(cat(name, " must be 0 or 1, but is \"", value, "\""));
  return value != "0";
}

std::filesystem::path cache_folder(const std::string& driver, const std::string& chosen_by) {
  std::string chosen = variable(chosen_by);
  if (chosen == "0") return {};
  if (chosen.starts_with('/')) return chosen;
  // Otherwise "off" would be a folder, and code would be loaded from the working directory.
  if (!chosen.empty())
    throw Failure(cat(chosen_by, " must be an absolute path or 0, but is \"", chosen, "\""));
  if (const std::string base = variable("XDG_CACHE_HOME"); base.starts_with('/'))
    return cat(base, "/lt/", driver);
  if (const std::string home = variable("HOME"); home.starts_with('/'))
    return cat(home, "/.cache/lt/", driver);
  return {};
}

}  // namespace lt::gpu
