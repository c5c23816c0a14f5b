#include <cmath>

#include "base/integer.h"
#include "ir/primitives/nn/pooling.h"
#include "ir/primitives/nn/resize.h"
#include "ops/data_sizes.h"
#include "ops/nn/spatial.h"

namespace lt {

using ops::Expr;
using ops::fail;

namespace {

struct Mode {
  ir::Filter filter;
  std::int64_t dimensions = 0;  ///< If it is for so many alone.
};

Mode properties_of(Interpolation mode) {
  switch (mode) {
    case Interpolation::linear: return {ir::Filter::linear, 1};
    case Interpolation::bilinear: return {ir::Filter::linear, 2};
    case Interpolation::trilinear: return {ir::Filter::linear, 3};
    case Interpolation::bicubic: return {ir::Filter::cubic, 2};
    case Interpolation::nearest_exact: return {ir::Filter::nearest_exact};
    default: return {ir::Filter::nearest};
  }
}

/// floor(size * factor). For a symbol, only a factor with few binary digits needs no kernel.
Dim scaled(const Dim& size, double factor) {
  constexpr std::int64_t kDenominator = 1024;
  const double most = static_cast<double>(size.max()) * factor;
  const bool is_in_range = factor > 0 && factor < 0x1p31;
  if (!is_in_range || (size.is_constant() && most >= 0x1p62))
    fail(ErrorKind::value,
         "a scale factor must be positive and fit the sizes, but got " + std::to_string(factor));
  if (size.is_constant()) return static_cast<std::int64_t>(most);
  if (const double numerator = factor * kDenominator; numerator == std::floor(numerator))
    return size * static_cast<std::int64_t>(numerator) / kDenominator;
  const Expr product = Expr::argument(size, f64, {}) * Expr::argument(factor, f64, {});
  return ops::measured(product.to(i64), 0,
                       most < 0x1p62 ? static_cast<std::int64_t>(most) : kHighest);
}

}  // namespace

Tensor interpolate(const Input& x, const Shape& size, Interpolation mode,
                   std::optional<Flag> align_corners, const Reals& scale_factor, Flag antialias) {
  const ops::OpScope scope("interpolate", x);
  const auto [filter, dimensions] = properties_of(mode);
  const bool blends = filter >= ir::Filter::linear;
  if (!size.empty() && !scale_factor.empty())
    fail(ErrorKind::argument, "give a size or a scale factor, but not both");
  if (align_corners && !blends)
    fail(ErrorKind::argument, "only linear and cubic filters have corners to align");
  if (antialias && dimensions != 2)
    fail(ErrorKind::argument, "only bilinear and bicubic filters can antialias");
  const std::int64_t rank = x.rank() - 2;
  const std::int64_t given =
      scale_factor.size() == 1 ? rank : std::ssize(size) + std::ssize(scale_factor);
  if (rank < 1 || given != rank || (blends && rank != dimensions)) {
    fail(ErrorKind::shape,
         "there must be a size for each dimension after the channels, as many as the mode is for, "
         "but got " +
             std::to_string(given) + " for " + ops::describe(x));
  }
  const bool averages = blends || mode == Interpolation::area;
  if (averages && x.dtype() != u8) ops::require_real(x);
  const Expr values =
      ops::expr_of(x).to(averages ? arithmetic_type(ops::as_real(x.dtype())) : x.dtype());

  ir::Resize settings{size, filter, align_corners.value_or(false), antialias};
  for (std::int64_t i = 0; i < rank; ++i) {
    if (!scale_factor.empty()) {
      const double factor = scale_factor[i % scale_factor.size()];
      settings.output.push_back(scaled(x.dim(2 + i), factor));
      settings.steps.push_back(ir::Constant::argument(1 / factor, blends ? values.dtype() : f32));
    }
    ops::require({ops::Relation::at_most, 1, min(settings.output[i], x.dim(2 + i)),
                  "the sizes must be positive"},
                 [&] { return to_string(Shape(settings.output)) + " for " + ops::describe(x); });
  }
  const Expr result =
      mode == Interpolation::area
          ? Expr({prim::adaptive_average_pool, ir::AdaptivePool{settings.output}}, {values})
          : Expr({prim::resize, settings}, {values});
  if (!averages || x.dtype() != u8) return ops::to_tensor(result, x.dtype());
  // A cubic filter overshoots.
  return ops::to_tensor(
      apply(prim::min, apply(prim::max, result, result.like(0)), result.like(255)) +
          result.like(0.5),
      u8);
}

}  // namespace lt
