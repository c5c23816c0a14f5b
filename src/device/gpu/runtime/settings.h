#pragma once

#include <filesystem>
#include <string>

namespace lt::gpu {

/// An environment variable, or an empty string.
std::string variable(const std::string& name);

/// Where a driver keeps its compiled kernels, or nothing. The variable `chosen_by` may name a
/// folder, or be 0. Throws a Failure for any other value.
std::filesystem::path cache_folder(const std::string& driver, const std::string& chosen_by);

}  // namespace lt::gpu
