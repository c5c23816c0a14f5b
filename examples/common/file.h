#pragma once

#include <filesystem>
#include <fstream>
#include <string>

namespace common {

/// Throws `lt::Error` unless `path` is a file that can be read.
std::ifstream open_file(const std::filesystem::path& path);

/// Whether there is something to read at `path`. A broken link counts, so that reading reports it
/// and the settings that it stood for are not silently left out.
bool is_present(const std::filesystem::path& path);

/// Throws an `lt::Error` that says what is wrong with the contents of the file.
[[noreturn]] void reject_file(const std::filesystem::path& path, const std::string& problem);

}  // namespace common
