#pragma once

// A camera stores a photo as its sensor lay, and notes in the EXIF data how to turn it for display.

#include <string_view>

#include "photo.h"

namespace classify {

/// The EXIF orientation, from 1 to 8, in the bytes of a JPEG or PNG file. It is 1, which is
/// upright, if the file has none or that part is damaged.
int orientation_of(std::string_view file);

/// Turns and mirrors a photo that was stored with this orientation.
Photo upright(Photo stored, int orientation);

}  // namespace classify
