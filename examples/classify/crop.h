#pragma once

#include <cstdint>
#include <vector>

#include "photo.h"

namespace classify {

/// Scales the photo so that its shorter side is `side / fraction`, and returns the square at its
/// centre: row-major [side, side, channels], from 0 to 255. The filter is bicubic and antialiased.
std::vector<float> centre_crop(const Photo& photo, std::int64_t side, double fraction);

}  // namespace classify
