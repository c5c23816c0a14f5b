#include "orientation.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace classify {
namespace {

using namespace std::string_view_literals;

/// As `substr`, but empty past the end.
std::string_view slice(std::string_view bytes, std::size_t at, std::size_t size = SIZE_MAX) {
  return bytes.substr(std::min(at, bytes.size()), size);
}

std::size_t number(std::string_view bytes, bool big_endian = true) {
  std::size_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

/// A segment is a marker of two bytes, a length that counts its own two, and the data.
std::string_view exif_of_jpeg(std::string_view file) {
  constexpr std::string_view header = "Exif\0\0"sv;
  for (file = slice(file, 2); file.starts_with('\xFF') && !file.starts_with("\xFF\xDA");) {
    const std::string_view segment = slice(file, 2, number(slice(file, 2, 2)));
    if (file.starts_with("\xFF\xE1") && slice(segment, 2).starts_with(header)) {
      return slice(segment, 2 + header.size());
    }
    file = slice(file, file.starts_with("\xFF\xFF") ? 1 : 2 + segment.size());
  }
  return {};
}

/// A chunk is the length of its data, a name, the data and a checksum.
std::string_view exif_of_png(std::string_view file) {
  for (file = slice(file, 8); !file.empty();) {
    const std::string_view data = slice(file, 8, number(slice(file, 0, 4)));
    if (slice(file, 4, 4) == "eXIf") return data;
    file = slice(file, 12 + data.size());
  }
  return {};
}

}  // namespace

int orientation_of(std::string_view file) {
  // EXIF data is a TIFF file, whose header points to a counted table of entries.
  const std::string_view tiff = file.starts_with('\xFF') ? exif_of_jpeg(file) : exif_of_png(file);
  const auto field = [&](std::size_t at, std::size_t size) {
    return number(slice(tiff, at, size), /*big_endian=*/tiff.starts_with("MM"));
  };
  constexpr std::size_t kEntrySize = 12;
  constexpr std::size_t kOrientationTag = 0x112;
  const std::size_t table = field(4, 4);
  for (std::size_t i = 0; i < field(table, 2); ++i) {
    const std::size_t entry = table + 2 + i * kEntrySize;
    const std::size_t value = field(entry + 8, 2);
    if (field(entry, 2) == kOrientationTag && value >= 1 && value <= 8) {
      return static_cast<int>(value);
    }
  }
  return 1;
}

Photo upright(Photo stored, int orientation) {
  if (orientation == 1) return stored;
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;

  Photo photo{
      transposed ? stored.width : stored.height, transposed ? stored.height : stored.width, {}};
  photo.pixels.reserve(stored.pixels.size());
  for (std::int64_t y = 0; y < photo.height; ++y) {
    for (std::int64_t x = 0; x < photo.width; ++x) {
      std::int64_t row = transposed ? x : y;
      std::int64_t column = transposed ? y : x;
      if (from_bottom) row = stored.height - 1 - row;
      if (from_right) column = stored.width - 1 - column;
      const auto pixel = stored.pixels.begin() + (row * stored.width + column) * Photo::channels;
      photo.pixels.insert(photo.pixels.end(), pixel, pixel + Photo::channels);
    }
  }
  return photo;
}

}  // namespace classify
