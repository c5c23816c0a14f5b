#pragma once

#include <lt/tensor.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace detect {

inline constexpr auto class_names =
    std::to_array<std::string_view>({"person", "bicycle", "car", "dog"});
inline constexpr std::int64_t class_count = class_names.size();
inline constexpr float image_side = 640;

/// What a detector's network gives for one image.
struct Frame {
  lt::Tensor boxes;         ///< `f32[anchors, 4]`: x1, y1, x2 and y2 in pixels.
  lt::Tensor class_scores;  ///< `f32[anchors, class_count]`.
};

inline constexpr std::int64_t anchors_per_object = 12;

/// Stands in for the network. Each object is seen by `anchors_per_object` anchors, with slightly
/// different boxes and high scores, as far as the anchors go. The others have scores below 0.3.
Frame synthetic_frame(std::int64_t anchors, std::int64_t objects, std::uint32_t seed);

}  // namespace detect
