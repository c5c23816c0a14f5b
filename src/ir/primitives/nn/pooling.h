#pragma once

// Composites that pool the last dimensions of a tensor. Their definitions take one
// dimension at a time.

#include "ir/graph/operation.h"

namespace lt::ir {

/// Each list has an entry for each of the last dimensions.
struct Pool {
  std::vector<Dim> window, stride, padding, dilation;
  std::vector<Dim> output;     ///< How many windows there are. The last may pass the padding.
  bool count_padding = false;  ///< For a mean: whether the padding counts as elements.
  auto fields() {
    return ir::fields({{"window", &window},
                       {"stride", &stride},
                       {"padding", &padding},
                       {"dilation", &dilation},
                       {"output", &output},
                       {"count_padding", &count_padding}});
  }
};

struct AdaptivePool {
  std::vector<Dim> output;  ///< The new sizes of the last dimensions.
  auto fields() { return ir::fields({{"output", &output}}); }
};

}  // namespace lt::ir

namespace lt::prim {

/// (x) with `Pool`.
extern const ir::Primitive max_pool, average_pool;
/// (x) with `AdaptivePool`.
extern const ir::Primitive adaptive_average_pool, adaptive_max_pool;

}  // namespace lt::prim
