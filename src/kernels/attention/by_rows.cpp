// Attention with a key in each vector lane, for very few queries. Each query's scores form a row.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/attention/query_group.h"
#include "kernels/attention/softmax.h"
#include "kernels/attention/streaming.h"
#include "kernels/matmul/tile_product.h"

namespace lt::kernels {
namespace {

/// The online softmax advances by this many keys at a time. The block is longer than in
/// by_columns.cpp because each one costs reductions across lanes, and the scores of so few queries
/// still fit in the L1 cache.
constexpr std::int64_t kKeyBlock = 256;

/// The products of the queries with `count` keys, from `key` on, in rows of `kKeyBlock`.
template <class T>
void multiply_keys(const Attention& problem, const QueryGroup& group, std::int64_t key,
                   std::int64_t count, T* scores) {
  const MatrixView keys = group.key.from(key, 0);
  if (group.queries <= kMostStreamedQueries && group.query.dtype == problem.dtype &&
      group.query.column_stride == 1 && keys.column_stride == 1) {
    streaming_kernels<T>().dot_rows(group.query, group.queries, problem.width, keys, count, scores,
                                    kKeyBlock);
    return;
  }
  multiply_tile({.dtype = problem.dtype,
                 .kernel = &microkernel(problem.dtype),
                 .m = group.queries,
                 .n = count,
                 .k = problem.width,
                 .a = group.query,
                 .b = keys.transposed(),
                 .c = reinterpret_cast<std::byte*>(scores),
                 .c_row_stride = kKeyBlock},
                {0, group.queries, 0, count});
}

/// Turns the products of one query with `count` keys, from `key` on, into scores.
template <class T>
void scale_and_mask(const Attention& problem, const QueryGroup& group, std::int64_t query,
                    std::int64_t key, std::int64_t count, T* scores) {
  const SoftmaxKernels<T>& softmax = softmax_kernels<T>();
  if (problem.width > 0) softmax.scale(scores, count, static_cast<T>(problem.scale));
  if (group.mask.data != nullptr) {
    std::array<T, kKeyBlock> mask;
    copy_block(group.mask.from(query, key), 1, count, {mask.data(), problem.dtype, count, count});
    softmax.add(scores, mask.data(), count);
  }
  if (problem.causal) {
    const std::int64_t seen = group.first_position + query * group.position_step + 1 - key;
    std::fill(scores + std::clamp<std::int64_t>(seen, 0, count), scores + count,
              -std::numeric_limits<T>::infinity());
    if (problem.window > 0 && seen > problem.window)
      std::fill_n(scores, std::min(seen - problem.window, count),
                  -std::numeric_limits<T>::infinity());
  }
}

/// Adds `count` values, from `key` on, to each query's result with the weights in its row.
template <class T>
void add_values(const Attention& problem, const QueryGroup& group, std::int64_t key,
                std::int64_t count, const T* weights, bool accumulate) {
  const MatrixProduct product{.dtype = problem.dtype,
                              .kernel = &microkernel(problem.dtype),
                              .m = group.queries,
                              .n = problem.value_width,
                              .k = count,
                              .a = {weights, problem.dtype, kKeyBlock, 1},
                              .b = group.value.from(key, 0),
                              .c = group.out,
                              .c_row_stride = group.out_row_stride,
                              .accumulate = accumulate};
  const bool streams = group.queries <= kMostStreamedQueries && product.b.column_stride == 1;
  const std::int64_t done = streams ? streaming_kernels<T>().weigh_values(product) : 0;
  if (done < product.n) multiply_tile(product, {0, product.m, done, product.n});
}

template <class T>
void merge(const T* shares, std::int64_t count, std::int64_t width, T* out) {
  const T* end = shares + count * (width + 2);
  T largest = -std::numeric_limits<T>::infinity();
  for (const T* share = shares; share != end; share += width + 2) {
    if (share[width + 1] != 0) largest = std::max(largest, share[width]);
  }
  std::fill_n(out, width, T{0});
  T total = 0;
  for (const T* share = shares; share != end; share += width + 2) {
    if (share[width + 1] == 0) continue;
    const T decay = std::exp(share[width] - largest);
    total += decay * share[width + 1];
    for (std::int64_t i = 0; i < width; ++i) out[i] += decay * share[i];
  }
  if (total != 0) softmax_kernels<T>().scale(out, width, 1 / total);
}

template <class T>
void attend(const Attention& problem, const QueryGroup& group) {
  const SoftmaxKernels<T>& softmax = softmax_kernels<T>();
  const std::int64_t queries = group.queries;
  alignas(64) std::array<T, kMostRowQueries * kKeyBlock> scores;
  std::array<RowSoftmax<T>, kMostRowQueries> states;
  for (std::int64_t query = 0; query < queries; ++query) {
    states[query].value_width = problem.value_width;
    states[query].weighted = reinterpret_cast<T*>(group.out) + query * group.out_row_stride;
  }

  const std::int64_t last_position = group.first_position + (queries - 1) * group.position_step;
  std::int64_t keys = problem.causal ? std::min(problem.keys, last_position + 1) : problem.keys;
  if (group.share.size() > 0) keys = std::min(keys, group.share.end);
  const std::int64_t first_key =
      std::max(problem.first_key(group.first_position), group.share.begin);
  for (std::int64_t key = first_key; key < keys; key += kKeyBlock) {
    const std::int64_t count = std::min(kKeyBlock, keys - key);
    multiply_keys(problem, group, key, count, scores.data());
    for (std::int64_t query = 0; query < queries; ++query) {
      T* row = &scores[query * kKeyBlock];
      scale_and_mask(problem, group, query, key, count, row);
      softmax.weigh_row(states[query], row, count, /*first=*/key == first_key);
    }
    add_values(problem, group, key, count, scores.data(), /*accumulate=*/key > first_key);
  }

  for (std::int64_t query = 0; query < queries; ++query) {
    const RowSoftmax<T>& state = states[query];
    if (group.share.size() > 0) {
      state.weighted[problem.value_width] = state.largest;
      state.weighted[problem.value_width + 1] = state.total;
    } else if (state.total == 0) {
      std::fill_n(state.weighted, problem.value_width, T{0});
    } else {
      softmax.scale(state.weighted, problem.value_width, 1 / state.total);
    }
  }
}

}  // namespace

void attend_by_rows(const Attention& problem, const QueryGroup& group) {
  if (problem.dtype == f64) {
    attend<double>(problem, group);
  } else {
    attend<float>(problem, group);
  }
}

void merge_shares(const Attention& problem, const std::byte* shares, std::int64_t count,
                  std::byte* out) {
  if (problem.dtype == f64) {
    merge(reinterpret_cast<const double*>(shares), count, problem.value_width,
          reinterpret_cast<double*>(out));
  } else {
    merge(reinterpret_cast<const float*>(shares), count, problem.value_width,
          reinterpret_cast<float*>(out));
  }
}

}  // namespace lt::kernels
