#pragma once

#include <filesystem>
#include <fstream>

namespace common {

/// Throws `lt::Error` unless `path` is a file that can be read.
std::ifstream open_file(const std::filesystem::path& path);

}  // namespace common
