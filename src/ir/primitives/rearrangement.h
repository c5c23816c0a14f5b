#pragma once

// Composites that copy elements along one axis, to places that follow from their indices. Each is
// defined as a gather, which fuses with its neighbours, or as writes where those are faster.

#include "ir/graph/expr.h"

namespace lt::ir {

struct Concatenate {
  std::int64_t axis = 0;
  Dim length;  ///< The sum of the parts' sizes along the axis, perhaps under a shorter name.
  /// Where each part starts, if those sums have shorter names too.
  std::vector<Dim> starts{};
  auto fields() { return ir::fields({{"axis", &axis}, {"length", &length}, {"starts", &starts}}); }
};

enum class PadMode : std::uint8_t { constant, replicate, reflect, circular };
std::string_view name_of(PadMode mode);

struct Pad {
  std::int64_t axis = 0;
  Constant before;  ///< Where the operand starts in the result. If negative, it is cut.
  Dim length;       ///< Of the result.
  PadMode mode = PadMode::constant;
  Constant value{};  ///< For constant padding.
  auto fields() {
    return ir::fields({{"axis", &axis},
                       {"before", &before},
                       {"length", &length},
                       {"mode", &mode},
                       {"value", &value}});
  }
};

struct Roll {
  std::int64_t axis = 0;
  Constant shift;  ///< From 0, and below the size unless that is 0.
  auto fields() { return ir::fields({{"axis", &axis}, {"shift", &shift}}); }
};

/// With one dimension in another place, and the others in their order.
Layout with_axis_moved(Layout layout, std::int64_t from, std::int64_t to);
inline Expr with_axis_moved(const Expr& x, std::int64_t from, std::int64_t to) {
  return from == to ? x : x.viewed(with_axis_moved(row_major(x.shape()), from, to));
}

/// `length` entries along `axis`, with `x` starting at `before`, and `value` around it.
Expr padded(const Expr& x, std::int64_t axis, const Dim& before, const Dim& length,
            const Scalar& value);

/// From [..., taps, positions] to [..., length]: the sums of what lands in each place, where tap j
/// of position i lands at i * stride + j * dilation - crop.
Expr overlap_added(const Expr& x, const Dim& stride, std::int64_t dilation, const Dim& crop,
                   const Dim& length);

}  // namespace lt::ir

namespace lt::prim {

/// (parts...) with `Concatenate`.
extern const ir::Primitive concatenate;
/// (x) with `Pad`. Padding that is not constant wraps round once at most.
extern const ir::Primitive pad;
/// (x) with `Roll`.
extern const ir::Primitive roll;

}  // namespace lt::prim
