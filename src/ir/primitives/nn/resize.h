#pragma once

#include "ir/graph/expr.h"

namespace lt::ir {

enum class Filter : std::uint8_t { nearest, nearest_exact, linear, cubic };
std::string_view name_of(Filter filter);

struct Resize {
  std::vector<Dim> output;  ///< The new sizes of the last dimensions.
  Filter filter = Filter::nearest;
  bool align_corners = false;
  bool antialias = false;
  /// None, or for each of those dimensions how far apart in the operand the results lie. Without
  /// them, that is the ratio of the sizes.
  std::vector<Constant> steps{};
  auto fields() {
    return ir::fields({{"output", &output},
                       {"filter", &filter},
                       {"align_corners", &align_corners},
                       {"antialias", &antialias},
                       {"steps", &steps}});
  }
};

/// The weight of a sample at this distance, which is not negative, in Keys's cubic convolution.
Expr cubic_weight(const Expr& distance, double sharpness = -0.75);

}  // namespace lt::ir

namespace lt::prim {

/// (x) with `Resize`: a composite whose definition takes one dimension at a time.
extern const ir::Primitive resize;

}  // namespace lt::prim
