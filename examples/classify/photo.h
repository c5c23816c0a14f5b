#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace classify {

struct Photo {
  static constexpr int channels = 3;

  std::int64_t height = 0, width = 0;
  std::vector<std::uint8_t> pixels;  ///< Row-major [height, width, channels]: red, green, blue.
};

/// Reads a JPEG or PNG file, and turns it upright as a viewer would. Grey becomes colour, and
/// transparency is dropped. Throws `lt::Error` if the file cannot be read or decoded.
Photo read_photo(const std::filesystem::path& path);

}  // namespace classify
