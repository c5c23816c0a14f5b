#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/attention/attention.h"
#include "kernels/interval.h"
#include "kernels/matmul/copy_block.h"

namespace lt::kernels {

/// Queries that read the same keys and values: the work of one task.
struct QueryGroup {
  std::int64_t queries = 0;
  /// Query i of the group has position `first_position + i * position_step` in its sequence.
  std::int64_t first_position = 0, position_step = 1;
  MatrixView query;  ///< [queries, width]
  MatrixView key;    ///< [keys, width]
  MatrixView value;  ///< [keys, value_width]
  MatrixView mask;   ///< [queries, keys], or without data.
  std::byte* out = nullptr;
  std::int64_t out_row_stride = 0;
  /// For `attend_by_rows`, unless empty: the only keys to look at. Each row of `out` then gets a
  /// *share* for `merge_shares`, which is two elements longer than a result.
  Interval share{};
};

/// Gives each query a vector lane, so that the softmax needs no sums across lanes and neither keys
/// nor values are transposed. Needs at least one key, and a `position_step` of 1. Also prefetches
/// the first operands of `next`, the group that is likely to follow, unless that is null.
void attend_by_columns(const Attention& problem, const QueryGroup& group, const QueryGroup* next);

/// The most queries that `attend_by_rows` takes in one group.
constexpr std::int64_t kMostRowQueries = 8;

/// Gives each key a vector lane, for queries too few to fill a vector. Needs at least one key.
void attend_by_rows(const Attention& problem, const QueryGroup& group);

/// Makes one query's result of `count` adjacent shares.
void merge_shares(const Attention& problem, const std::byte* shares, std::int64_t count,
                  std::byte* out);

}  // namespace lt::kernels
