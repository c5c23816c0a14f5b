#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

namespace classify {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// Throws `lt::Error` unless `path` is a file that can be read.
File open_file(const std::filesystem::path& path);

}  // namespace classify
