// Attention with a query in each vector lane. Both products are therefore transposed: scores.T =
// key @ query.T, and out.T = value.T @ weights.T.

#include <algorithm>
#include <array>
#include <limits>

#include "kernels/attention/query_group.h"
#include "kernels/attention/softmax.h"
#include "kernels/matmul/microkernel.h"
#include "kernels/system/memory.h"
#include "kernels/system/run_context.h"

namespace lt::kernels {
namespace {

/// The online softmax advances by this many keys at a time. Their scores for one panel of queries
/// fit in the L1 cache.
constexpr std::int64_t kKeyBlock = 64;
/// Up to this many rows of keys or values stay in the L1 cache whatever their stride, so they are
/// not copied.
constexpr std::int64_t kFewKeys = 16;

/// Rows for the microkernel to prefetch while it multiplies. The rows of one head are too short and
/// too far apart for the hardware prefetcher.
class PrefetchList {
 public:
  void add(const MatrixView& rows, std::int64_t columns) {
    if (rows.column_stride != 1) return;
    const auto size = static_cast<std::int64_t>(size_of(rows.dtype));
    for (std::int64_t at = 0; at < columns * size && count_ < lines_.size(); at += kLineBytes) {
      lines_[count_++] = {static_cast<const std::byte*>(rows.data) + at, rows.row_stride * size};
    }
  }

  std::span<const PrefetchStream> lines() const { return {lines_.data(), count_}; }

 private:
  std::array<PrefetchStream, 32> lines_;
  std::size_t count_ = 0;
};

/// Computes one `QueryGroup`. For each block of keys, it updates the online softmax of every panel
/// of queries.
template <class T>
class ColumnAttention {
 public:
  ColumnAttention(const Attention& problem, const QueryGroup& group, const QueryGroup* next)
      : problem_(problem), group_(group), next_(next) {
    // Each part begins on a vector, since `panel_` and `kKeyBlock` are whole vectors.
    const std::int64_t widths = problem.width + problem.value_width;
    const std::int64_t elements = kKeyBlock * (2 * panel_ + padded_stride(problem.width) +
                                               padded_stride(problem.value_width)) +
                                  round_up(group.queries, panel_) * (widths + 2);
    scores_ = reinterpret_cast<T*>(thread_scratch(ScratchUse::product, elements * sizeof(T)));
    mask_ = scores_ + kKeyBlock * panel_;
    keys_ = mask_ + kKeyBlock * panel_;
    values_ = keys_ + kKeyBlock * padded_stride(problem.width);
    panels_ = values_ + kKeyBlock * padded_stride(problem.value_width);
  }

  void run() {
    for (std::int64_t query = 0; query < group_.queries; query += panel_) begin(panel_at(query));
    const std::int64_t all_keys = keys_seen_before(group_.queries);
    for (std::int64_t key = first_block(0); key < all_keys; key += kKeyBlock) {
      if (key > 0) throw_if_stopped();
      const std::int64_t count = std::min(kKeyBlock, all_keys - key);
      const MatrixView keys = gathered(group_.key.from(key, 0), count, problem_.width, keys_);
      const MatrixView values =
          gathered(group_.value.from(key, 0), count, problem_.value_width, values_);
      for (std::int64_t query = 0; query < group_.queries; query += panel_) {
        const Panel panel = panel_at(query);
        const std::int64_t seen = std::min(count, keys_seen_before(query + panel.count) - key);
        if (seen > 0 && key >= first_block(query)) attend(panel, key, seen, keys, values);
      }
    }
    for (std::int64_t query = 0; query < group_.queries; query += panel_) finish(panel_at(query));
  }

 private:
  static constexpr DType kType = dtype_of<T>();

  /// A panel is as many queries as the microkernel has columns, with the state of their softmax.
  struct Panel {
    std::int64_t first, count;
    T* queries;  ///< [width, softmax.columns], scaled.
    ColumnSoftmax<T> softmax;
  };

  Panel panel_at(std::int64_t query) const {
    const std::int64_t count = std::min(panel_, group_.queries - query);
    const std::int64_t columns = kernel_.whole_vectors(count);
    T* queries = panels_ + query * (problem_.width + problem_.value_width + 2);
    T* state = queries + problem_.width * columns;
    return {query,
            count,
            queries,
            {columns, problem_.value_width, state, state + columns, state + 2 * columns}};
  }

  std::int64_t keys_seen_before(std::int64_t query) const {
    return problem_.causal ? std::min(problem_.keys, group_.first_position + query) : problem_.keys;
  }

  /// Blocks begin at fixed keys, so that the bits do not depend on how the queries are divided.
  std::int64_t first_block(std::int64_t query) const {
    return problem_.first_key(group_.first_position + query) / kKeyBlock * kKeyBlock;
  }

  static std::int64_t padded_stride(std::int64_t columns) {
    return padded_row_bytes(columns * sizeof(T)) / sizeof(T);
  }

  /// Copies a block of keys or values to `to`, unless it is compact already. The rows of one head
  /// lie far apart, and often map to the same few cache sets.
  static MatrixView gathered(const MatrixView& from, std::int64_t rows, std::int64_t columns,
                             T* to) {
    if (from.dtype == kType && from.column_stride == 1 &&
        (from.row_stride == columns || rows <= kFewKeys))
      return from;
    copy_block(from, rows, columns, {to, kType, padded_stride(columns), columns});
    return {to, kType, padded_stride(columns), 1};
  }

  void begin(const Panel& panel) {
    const std::int64_t columns = panel.softmax.columns;
    copy_block(group_.query.from(panel.first, 0).transposed(), problem_.width, panel.count,
               {panel.queries, kType, columns, columns});
    softmax_.scale(panel.queries, problem_.width * columns, static_cast<T>(problem_.scale));
  }

  void attend(const Panel& panel, std::int64_t key, std::int64_t count, const MatrixView& keys,
              const MatrixView& values) {
    const std::int64_t columns = panel.softmax.columns;
    if (problem_.width == 0) {
      std::fill_n(scores_, count * columns, T{0});
    } else {
      kernel_.multiply({.rows = count,
                        .columns = columns,
                        .depth = problem_.width,
                        .a = keys.data,
                        .a_row_stride = keys.row_stride,
                        .a_depth_stride = keys.column_stride,
                        .b = panel.queries,
                        .b_dtype = kType,
                        .b_depth_stride = columns,
                        .b_panel_stride = panel_,
                        .c = scores_,
                        .c_row_stride = columns,
                        .prefetch_streams = {}});
    }
    if (group_.mask.data != nullptr) add_mask(panel, key, count);
    if (problem_.causal) apply_causal_mask(panel, key, count);
    if (problem_.window > 0) apply_window(panel, key, count);
    const bool is_first = key == first_block(panel.first);
    softmax_.weigh_columns(panel.softmax, scores_, count, is_first);
    const PrefetchList prefetches = prefetches_after(panel, key);
    kernel_.multiply({.rows = problem_.value_width,
                      .columns = columns,
                      .depth = count,
                      .a = values.data,
                      .a_row_stride = values.column_stride,
                      .a_depth_stride = values.row_stride,
                      .b = scores_,
                      .b_dtype = kType,
                      .b_depth_stride = columns,
                      .b_panel_stride = panel_,
                      .c = panel.softmax.weighted,
                      .c_row_stride = columns,
                      .accumulate = !is_first,
                      .prefetch_streams = prefetches.lines()});
  }

  /// Chooses what to prefetch during this panel's product with the values. That product has a step
  /// for each key of a block, and so can prefetch one block of rows of each upcoming operand.
  PrefetchList prefetches_after(const Panel& panel, std::int64_t key) const {
    PrefetchList prefetches;
    if (problem_.keys < kKeyBlock) return prefetches;
    const bool is_last = key + kKeyBlock >= keys_seen_before(group_.queries);
    if (panel.first + panel.count == group_.queries && (!is_last || next_ != nullptr)) {
      prefetches.add(is_last ? next_->key : group_.key.from(key + kKeyBlock, 0), problem_.width);
      prefetches.add(is_last ? next_->value : group_.value.from(key + kKeyBlock, 0),
                     problem_.value_width);
    }
    if (panel.first % kKeyBlock != 0) return prefetches;
    if (is_last && next_ != nullptr)
      prefetches.add(next_->query.from(panel.first, 0), problem_.width);
    if (key == 0) prefetches.add(out().from(panel.first, 0), problem_.value_width);
    return prefetches;
  }

  MatrixView out() const { return {group_.out, kType, group_.out_row_stride, 1}; }

  void add_mask(const Panel& panel, std::int64_t key, std::int64_t count) {
    const std::int64_t columns = panel.softmax.columns;
    const MatrixView mask = group_.mask.from(panel.first, key).transposed();
    if (mask.column_stride == 0 && mask.dtype == kType) {
      softmax_.add_to_rows(scores_, count, columns, static_cast<const T*>(mask.data),
                           mask.row_stride);
    } else {
      copy_block(mask, count, panel.count, {mask_, kType, columns, columns});
      softmax_.add(scores_, mask_, count * columns);
    }
  }

  void apply_causal_mask(const Panel& panel, std::int64_t key, std::int64_t count) {
    const std::int64_t diagonal = group_.first_position + panel.first - key;
    for (std::int64_t row = std::max<std::int64_t>(diagonal + 1, 0); row < count; ++row) {
      std::fill_n(scores_ + row * panel.softmax.columns, row - diagonal,
                  -std::numeric_limits<T>::infinity());
    }
  }

  void apply_window(const Panel& panel, std::int64_t key, std::int64_t count) {
    const std::int64_t columns = panel.softmax.columns;
    for (std::int64_t row = 0; row < count; ++row) {
      // How far the panel's first query is past this key.
      const std::int64_t distance = group_.first_position + panel.first - (key + row);
      if (distance + columns <= problem_.window) break;
      std::fill(scores_ + row * columns + std::max<std::int64_t>(problem_.window - distance, 0),
                scores_ + (row + 1) * columns, -std::numeric_limits<T>::infinity());
    }
  }

  void finish(const Panel& panel) {
    softmax_.finish_columns(panel.softmax);
    copy_block({panel.softmax.weighted, kType, 1, panel.softmax.columns}, panel.count,
               problem_.value_width,
               {group_.out + panel.first * group_.out_row_stride * sizeof(T), kType,
                group_.out_row_stride, problem_.value_width});
  }

  const Attention& problem_;
  const QueryGroup& group_;
  const QueryGroup* next_;
  const Microkernel& kernel_ = microkernel(kType);
  const SoftmaxKernels<T>& softmax_ = softmax_kernels<T>();
  std::int64_t panel_ = kernel_.panel_columns;
  T* scores_;
  T* mask_;
  T* keys_;
  T* values_;
  T* panels_;
};

}  // namespace

void attend_by_columns(const Attention& problem, const QueryGroup& group, const QueryGroup* next) {
  if (problem.dtype == f64) {
    ColumnAttention<double>(problem, group, next).run();
  } else {
    ColumnAttention<float>(problem, group, next).run();
  }
}

}  // namespace lt::kernels
