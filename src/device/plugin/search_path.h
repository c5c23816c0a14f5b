#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace lt::device {

/// The entries of LT_DRIVER_PATH, and then the folders where our own plug-ins may be. All are
/// absolute, so that the working directory never has a say.
std::vector<std::filesystem::path> search_path();

void add_to_search_path(const std::filesystem::path& folder);

}  // namespace lt::device
