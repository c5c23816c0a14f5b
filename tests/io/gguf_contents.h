#pragma once

#include <lt/lt.h>

#include <filesystem>
#include <stdexcept>

namespace lt::test_files {

/// Reads all that a file has, or returns false if it is refused. An exception is a fault of ours.
inline bool reads_as_gguf(const std::filesystem::path& path) try {
  const Gguf file(path);
  for (const auto& [name, entry] : file.entries()) {
    try {
      const std::int64_t columns =
          entry.is_quantized ? file.quantized(name).columns() : file.tensor(name).numel();
      if (entry.is_quantized && columns != entry.sizes.back())
        throw std::logic_error("a tensor differs from its entry");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::type || entry.is_quantized)
        throw std::logic_error(error.what());
    }
  }
  return true;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::format) throw;
  return false;
}

}  // namespace lt::test_files
