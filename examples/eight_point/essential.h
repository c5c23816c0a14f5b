#pragma once

#include <lt/compile.h>

#include <cstdint>

namespace eight_point {

inline constexpr std::int64_t max_pairs = 65'536;
/// Of all the pairs in one call together.
inline constexpr std::int64_t max_matches = 1 << 24;

/// A function from the point matches of a batch of image pairs to their essential matrices.
///
/// It takes the matches of one pair after another: the points in the first image and in the second,
/// each `f32[matches, 2]` in calibrated coordinates, their weights `f32[matches]`, and how many
/// belong to each pair, `i64[pairs]`. A weight multiplies its match's squared residual.
///
/// It returns `f32[pairs, 3, 3]`: for each pair an E with singular values (1, 1, 0) and
/// `(second, 1) @ E @ (first, 1)` near 0, or NaN if fewer than eight of its weights are positive.
lt::Function compile_essential_matrices();

/// The body of that function, for use inside another.
lt::Tensor essential_matrices(const lt::Tensor& first_points, const lt::Tensor& second_points,
                              const lt::Tensor& weights, const lt::Tensor& counts);

}  // namespace eight_point
