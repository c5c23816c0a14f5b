// Everything here is transposed: scores.T = key @ query.T, and out.T = value.T @ weights.T.

#include <algorithm>
#include <limits>

#include "kernels/attention/query_group.h"
#include "kernels/attention/softmax.h"
#include "kernels/matmul/microkernel.h"
#include "kernels/memory.h"

namespace lt::kernels {
namespace {

/// With a panel of queries, this many keys make a block of scores for the first-level cache.
constexpr std::int64_t kKeyBlock = 64;

template <class T>
class ColumnAttention {
 public:
  ColumnAttention(const Attention& problem, const QueryGroup& group)
      : problem_(problem), group_(group) {
    // Each part begins on a vector, since `panel_` and `kKeyBlock` are whole vectors.
    const std::int64_t widths = problem.width + problem.value_width;
    const std::int64_t elements =
        kKeyBlock * (2 * panel_ + widths) + round_up(group.queries, panel_) * (widths + 2);
    scores_ = reinterpret_cast<T*>(thread_scratch(ScratchUse::product, elements * sizeof(T)));
    mask_ = scores_ + kKeyBlock * panel_;
    keys_ = mask_ + kKeyBlock * panel_;
    values_ = keys_ + kKeyBlock * problem.width;
    panels_ = values_ + kKeyBlock * problem.value_width;
  }

  void run() {
    for (std::int64_t query = 0; query < group_.queries; query += panel_) begin(panel_at(query));
    const std::int64_t all_keys = keys_seen_before(group_.queries);
    for (std::int64_t key = 0; key < all_keys; key += kKeyBlock) {
      // Rows of one head lie far apart, often in a few sets of the cache, so they are gathered.
      const std::int64_t count = std::min(kKeyBlock, all_keys - key);
      gather(group_.key.from(key, 0), count, problem_.width, keys_);
      gather(group_.value.from(key, 0), count, problem_.value_width, values_);
      for (std::int64_t query = 0; query < group_.queries; query += panel_) {
        const Panel panel = panel_at(query);
        const std::int64_t seen = std::min(count, keys_seen_before(query + panel.count) - key);
        if (seen > 0) attend(panel, key, seen);
      }
    }
    for (std::int64_t query = 0; query < group_.queries; query += panel_) finish(panel_at(query));
  }

 private:
  static constexpr DType kType = dtype_of<T>();

  /// As many queries as the microkernel has columns.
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

  static void gather(const MatrixView& from, std::int64_t rows, std::int64_t columns, T* to) {
    copy_block(from, rows, columns, {to, kType, columns, columns});
  }

  void begin(const Panel& panel) {
    const std::int64_t columns = panel.softmax.columns;
    copy_block(group_.query.from(panel.first, 0).transposed(), problem_.width, panel.count,
               {panel.queries, kType, columns, columns});
    softmax_.scale(panel.queries, problem_.width * columns, static_cast<T>(problem_.scale));
  }

  void attend(const Panel& panel, std::int64_t key, std::int64_t count) {
    const std::int64_t columns = panel.softmax.columns;
    if (problem_.width == 0) {
      std::fill_n(scores_, count * columns, T{0});
    } else {
      kernel_.multiply({.rows = count,
                        .columns = columns,
                        .depth = problem_.width,
                        .a = keys_,
                        .a_row_stride = problem_.width,
                        .b = panel.queries,
                        .b_dtype = kType,
                        .b_depth_stride = columns,
                        .b_panel_stride = panel_,
                        .c = scores_,
                        .c_row_stride = columns});
    }
    if (group_.mask.data != nullptr) add_mask(panel, key, count);
    if (problem_.causal) hide_later_keys(panel, key, count);
    softmax_.weigh_columns(panel.softmax, scores_, count, /*first=*/key == 0);
    kernel_.multiply({.rows = problem_.value_width,
                      .columns = columns,
                      .depth = count,
                      .a = values_,
                      .a_row_stride = 1,
                      .a_depth_stride = problem_.value_width,
                      .b = scores_,
                      .b_dtype = kType,
                      .b_depth_stride = columns,
                      .b_panel_stride = panel_,
                      .c = panel.softmax.weighted,
                      .c_row_stride = columns,
                      .accumulate = key > 0});
  }

  void add_mask(const Panel& panel, std::int64_t key, std::int64_t count) {
    const std::int64_t columns = panel.softmax.columns;
    const MatrixView mask = group_.mask.from(panel.first, key).transposed();
    if (mask.column_stride == 0) {
      softmax_.add_to_rows(scores_, count, columns, static_cast<const T*>(mask.data),
                           mask.row_stride);
    } else {
      copy_block(mask, count, panel.count, {mask_, kType, columns, columns});
      softmax_.add(scores_, mask_, count * columns);
    }
  }

  void hide_later_keys(const Panel& panel, std::int64_t key, std::int64_t count) {
    const std::int64_t diagonal = group_.first_position + panel.first - key;
    for (std::int64_t row = std::max<std::int64_t>(diagonal + 1, 0); row < count; ++row) {
      std::fill_n(scores_ + row * panel.softmax.columns, row - diagonal,
                  -std::numeric_limits<T>::infinity());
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

void attend_by_columns(const Attention& problem, const QueryGroup& group) {
  if (problem.dtype == f64) {
    ColumnAttention<double>(problem, group).run();
  } else {
    ColumnAttention<float>(problem, group).run();
  }
}

}  // namespace lt::kernels
