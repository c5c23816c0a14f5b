#pragma once

#include <filesystem>
#include <optional>

namespace lt::kernels {

/// Returns how many cores' worth of CPU time the process's cgroups, of version 1 or 2, allow it, or
/// nothing if they set no limit. Tests can give another `root` in place of "/".
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace lt::kernels
