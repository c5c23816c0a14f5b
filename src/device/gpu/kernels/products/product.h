#pragma once

// The kernels behind every kind of product: `batch` matrices [m, k] times as many [k, n]. A kind
// only says where the elements are, so a convolution needs no matrix of patches, and a quantised
// weight no decoded copy.

#include <string>

#include "device/gpu/codegen/parameters.h"
#include "device/gpu/kernels/primitive.h"

namespace lt::gpu {

struct Product {
  std::int64_t batch;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;  ///< Only this may be 0.
  /// Whether an operand's neighbours in memory are neighbours along k. Loads follow memory.
  bool left_runs_along_k;
  bool right_runs_along_k;
  /// Whether the next matrix lies nearer than the next row, as the groups of a convolution do.
  bool is_batch_inner = false;
  /// `m`, `n` and `k` are added to these.
  Parameters parameters{};
  /// Defines three functions, whose arguments are in range:
  ///
  ///   NUMBER left(i64 matrix, i64 row, i64 term, PARAMETERS)
  ///   NUMBER right(i64 matrix, i64 term, i64 column, PARAMETERS)
  ///   i64 place(i64 matrix, i64 row, i64 column, PARAMETERS)     in the row-major result
  ///
  /// It may define HAS_TERM(matrix, row, term). Where that is false, `left` gives 0 and the term
  /// does not count, even if `right` is not finite. A sum that comes out as NaN is then taken
  /// again.
  std::string source{};
};

/// Writes the product into the primitive's result, or passes it through its epilogue. Returns false
/// if the epilogue has too many parameters for that, and is still to be run.
[[nodiscard]] bool multiply(Device& device, const PrimitiveArgs& args, Product product);

/// Compiles the tiled kernel for a product without an epilogue, and returns the size of its groups.
int tiled_group_size(Device& device, int type, Product product);

/// Runs the primitive's epilogue, if it has one, on the stored result.
void run_epilogue(Device& device, const PrimitiveArgs& args);

}  // namespace lt::gpu
