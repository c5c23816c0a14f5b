#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace lt::test_files {

/// Calls `read` on `data` as a file in LT_FUZZ_FOLDER, where scripts/fuzz has put a shard for an
/// index to find. An exception that escapes is a finding.
template <class Read>
int fuzz(const std::uint8_t* data, std::size_t size, const Read& read) {
  const char* folder = std::getenv("LT_FUZZ_FOLDER");
  const std::filesystem::path path =
      (folder != nullptr ? folder : std::filesystem::temp_directory_path()) / "lt-fuzz-input";
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));
  read(path);
  std::filesystem::remove(path);
  return 0;
}

}  // namespace lt::test_files
