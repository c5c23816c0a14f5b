#pragma once

#include <filesystem>
#include <optional>

namespace lt::kernels {

/// How many cores' worth of time the process's control groups allow it, of version 1 or 2. `root`
/// stands for "/".
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace lt::kernels
