#pragma once

#include <filesystem>
#include <string>

namespace lt::gpu {

/// Whether an environment variable is 1 or unset. Throws a Failure unless it is 0 otherwise.
bool is_switched_on(const std::string& name);

/// Where a driver keeps its compiled kernels, or nothing. The variable `chosen_by` may name a
/// folder, or be 0. Throws a Failure for any other value.
std::filesystem::path cache_folder(const std::string& driver, const std::string& chosen_by);

}  // namespace lt::gpu
