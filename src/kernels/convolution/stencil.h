#pragma once

#include <cstdint>
#include <span>

namespace lt::kernels {

/// Both sides of a stencil need room for this many elements more than it is asked for.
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
