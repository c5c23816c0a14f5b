#pragma once

#include <lt/compile.h>

#include <cstdint>

namespace detect {

inline constexpr std::int64_t max_anchors = 25'200;
inline constexpr float score_threshold = 0.5F;
inline constexpr std::int64_t max_candidates = 100;
inline constexpr float iou_threshold = 0.45F;

/// A function from the two tensors of a `Frame` to its detections, by falling score: their boxes
/// `f32[n, 4]`, clipped to the image, their scores `f32[n]` and classes `i64[n]`, and how many
/// there are of each class, `i64[class_count]`.
lt::Function compile_postprocess();

}  // namespace detect
