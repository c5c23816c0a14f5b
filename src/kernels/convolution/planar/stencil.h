#pragma once

#include <cstdint>
#include <span>

namespace lt::kernels {

/// A stencil works in whole vectors, so its input and output need room for this many more elements
/// than `count`.
constexpr std::int64_t kStencilSlack = 64;

/// to[i] = the sum, in order of t, of weights[t * weight_stride] * from[offsets[t] + i].
template <class T>
struct Stencil {
  const T* from;
  std::span<const std::int64_t> offsets;
  const T* weights;
  std::int64_t weight_stride;
  T* to;
  std::int64_t count;
};

void apply_stencil(const Stencil<float>& stencil);
void apply_stencil(const Stencil<double>& stencil);

}  // namespace lt::kernels
