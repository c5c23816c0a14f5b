// Divides attention into tasks, each a `QueryGroup`, and chooses their kernel: a vector lane for
// each query (by_columns.cpp), or for each key if the queries are too few to fill the lanes
// (by_rows.cpp).

#include "kernels/attention/attention.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "kernels/attention/query_group.h"
#include "kernels/matmul/microkernel.h"
#include "kernels/system/machine.h"
#include "kernels/system/memory.h"
#include "kernels/system/run_context.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

/// Each thread gets several tasks, so that the others can steal from one that falls behind.
constexpr std::int64_t kTasksPerThread = 4;
/// With fewer keys, a task is too short to prefetch the operands of the next task.
constexpr std::int64_t kKeysWorthPrefetching = 64;
constexpr std::int64_t kKeysPerShare = 512;

MatrixView matrix_of(const Strided& operand, std::int64_t batch, std::int64_t head) {
  if (operand.data == nullptr) return {};
  const MatrixView first{operand.data, operand.dtype, operand.strides[2], operand.strides[3]};
  return first.moved(batch * operand.strides[0] + head * operand.strides[1]);
}

/// The problem with the counts of queries and keys that one example has.
Attention with_lengths_of(Attention problem, std::int64_t batch) {
  if (problem.lengths.data == nullptr) return problem;
  const std::int64_t* lengths =
      static_cast<const std::int64_t*>(problem.lengths.data) + batch * problem.lengths.strides[0];
  problem.queries = lengths[0];
  problem.keys = lengths[problem.lengths.strides[1]];
  return problem;
}

/// The queries that are not padding, and do not come before the first key.
Interval queries_with_keys(const Attention& example) {
  return {example.keys == 0 ? example.queries : std::max<std::int64_t>(-example.lead(), 0),
          example.queries};
}

void clear_queries_without_keys(const Attention& problem) {
  const std::size_t row = problem.heads * problem.value_width * size_of(problem.dtype);
  for (std::int64_t batch = 0; batch < problem.batch; ++batch) {
    const auto [begin, end] = queries_with_keys(with_lengths_of(problem, batch));
    std::byte* out = static_cast<std::byte*>(problem.out) + batch * problem.queries * row;
    std::fill_n(out, begin * row, std::byte{0});
    std::fill_n(out + end * row, (problem.queries - end) * row, std::byte{0});
  }
}

/// `count` queries of one head, from `first` on.
QueryGroup queries_of(const Attention& problem, const Attention& example, std::int64_t batch,
                      std::int64_t head, std::int64_t first, std::int64_t count) {
  const std::int64_t key_head =
      problem.heads == problem.key_heads ? head : head / (problem.heads / problem.key_heads);
  const std::int64_t out_row = (batch * problem.queries + first) * problem.heads + head;
  return {.queries = count,
          .first_position = first + example.lead(),
          .query = matrix_of(problem.query, batch, head).from(first, 0),
          .key = matrix_of(problem.key, batch, key_head),
          .value = matrix_of(problem.value, batch, key_head),
          .mask = matrix_of(problem.mask, batch, head).from(first, 0),
          .out = static_cast<std::byte*>(problem.out) +
                 out_row * problem.value_width * size_of(problem.dtype),
          .out_row_stride = problem.heads * problem.value_width};
}

template <class T>
bool has_nan(const std::byte* row, std::int64_t count) {
  int found = 0;  // Without an early exit, the loop is vectorised.
  for (const T x : std::span(reinterpret_cast<const T*>(row), count))
    found |= std::isnan(x) ? 1 : 0;
  return found != 0;
}

/// The queries of a group go through the same keys, and weigh those that they do not see with 0.
/// That makes NaN of a value that is not finite. A query on its own reads only the keys it sees.
void redo_queries_with_nan(const Attention& problem, const QueryGroup& group) {
  const auto is_spoilt = problem.dtype == f64 ? has_nan<double> : has_nan<float>;
  for (std::int64_t i = 0; i < group.queries; ++i) {
    std::byte* out = group.out + i * group.out_row_stride * size_of(problem.dtype);
    if (!is_spoilt(out, problem.value_width)) continue;
    throw_if_stopped();
    QueryGroup alone = group;
    alone.queries = 1;
    alone.first_position += i;
    alone.query = group.query.from(i, 0);
    if (alone.mask.data != nullptr) alone.mask = group.mask.from(i, 0);
    alone.out = out;
    attend_by_rows(problem, alone);
  }
}

/// Handles one query per head, as in decoding. The heads that share keys form one group, so that
/// the keys are read once. There may be fewer groups than threads, so many keys are cut into
/// shares.
void attend_single_queries(const Attention& problem, int threads) {
  const std::int64_t sharing = problem.heads / problem.key_heads;
  const std::int64_t parts = divide_up(sharing, kMostRowQueries);
  const std::int64_t shares = std::max<std::int64_t>(divide_up(problem.keys, kKeysPerShare), 1);
  const auto size = static_cast<std::int64_t>(size_of(problem.dtype));
  const std::int64_t share_bytes = (problem.value_width + 2) * size;
  const Block storage =
      shares > 1 ? Block(problem.batch * problem.heads * shares * share_bytes) : Block();
  const auto shares_of = [&](std::int64_t row) {
    return storage.data() + row * shares * share_bytes;
  };
  parallel_for(problem.batch * problem.key_heads * parts * shares, threads, [&](std::int64_t task) {
    const std::int64_t share = task % shares;
    const std::int64_t first = task / shares % parts * kMostRowQueries;
    const std::int64_t matrix = task / shares / parts;
    const std::int64_t head = matrix % problem.key_heads * sharing + first;
    const std::int64_t batch = matrix / problem.key_heads;
    const Attention example = with_lengths_of(problem, batch);
    if (queries_with_keys(example).size() == 0) return;
    QueryGroup group =
        queries_of(problem, example, batch, head, 0, std::min(kMostRowQueries, sharing - first));
    group.position_step = 0;
    group.query.row_stride = problem.query.strides[1];
    if (group.mask.data != nullptr) group.mask.row_stride = problem.mask.strides[1];
    group.out_row_stride = problem.value_width;
    if (shares > 1) {
      group.share = {share * kKeysPerShare, (share + 1) * kKeysPerShare};
      group.out = shares_of(batch * problem.heads + head) + share * share_bytes;
      group.out_row_stride = shares * (problem.value_width + 2);
    }
    attend_by_rows(example, group);
  });
  for (std::int64_t row = 0; shares > 1 && row < problem.batch * problem.heads; ++row) {
    if (queries_with_keys(with_lengths_of(problem, row / problem.heads)).size() == 0) continue;
    merge_shares(problem, shares_of(row), shares,
                 static_cast<std::byte*>(problem.out) + row * problem.value_width * size);
  }
}

/// Returns a whole number of panels, so that the bits do not depend on how the queries are divided.
/// A larger task reuses each gathered block of keys more often, but its queries and sums must fit
/// in a quarter of the L2 cache.
std::int64_t queries_per_task(const Attention& problem, std::int64_t panel, int threads) {
  const auto panel_bytes = static_cast<std::int64_t>(panel * (problem.width + problem.value_width) *
                                                     size_of(problem.dtype));
  const std::int64_t panels = divide_up(problem.queries, panel);
  const std::int64_t most = std::max<std::int64_t>(machine().l2_bytes / 4 / panel_bytes, 1);
  const std::int64_t tasks = threads == 1 ? 1 : threads * kTasksPerThread;
  const std::int64_t parts =
      std::max(divide_up(panels, most), divide_up(tasks, problem.batch * problem.heads));
  return divide_up(panels, parts) * panel;
}

/// Estimates the time on one core, from the vectors of scores and the reads of keys and values.
double nanoseconds_for(const Attention& problem, std::int64_t lanes) {
  const auto widths = static_cast<double>(problem.width + problem.value_width);
  const double per_key = (static_cast<double>(problem.queries) * (0.25 * widths + 5) + 2 * widths) /
                         static_cast<double>(lanes);
  return static_cast<double>(problem.batch * problem.heads) *
         (200 + static_cast<double>(problem.keys) * per_key);
}

}  // namespace

double attention_bytes(DType dtype, double keys, double value_width) {
  if (keys <= kKeysPerShare) return 0;
  return (keys / kKeysPerShare + 1) * (value_width + 2) * static_cast<double>(size_of(dtype));
}

void attention(const Attention& problem, int threads) {
  const std::int64_t results =
      problem.batch * problem.heads * problem.queries * problem.value_width;
  if (results == 0) return;
  clear_queries_without_keys(problem);
  const Microkernel& kernel = microkernel(problem.dtype);
  threads = threads_worth_using(nanoseconds_for(problem, kernel.lanes), threads);
  if (problem.queries == 1) {
    attend_single_queries(problem, threads);
    return;
  }
  const std::int64_t step = queries_per_task(problem, kernel.panel_columns, threads);
  const std::int64_t parts = divide_up(problem.queries, step);
  const std::int64_t tasks = problem.batch * problem.heads * parts;
  const auto example_of = [&](std::int64_t task) {
    return with_lengths_of(problem, task / parts / problem.heads);
  };
  // It has no queries if the example ends before them.
  const auto group_of = [&](std::int64_t task, const Attention& example) {
    // Later queries see more keys if causal, so they go first and short tasks fill the end.
    const auto [begin, end] = queries_with_keys(example);
    const std::int64_t first = std::min(begin + (parts - 1 - task % parts) * step, end);
    const std::int64_t matrix = task / parts;
    return queries_of(problem, example, matrix / problem.heads, matrix % problem.heads, first,
                      std::min(step, end - first));
  };
  parallel_for(tasks, threads, [&](std::int64_t task) {
    const Attention example = example_of(task);
    const QueryGroup group = group_of(task, example);
    if (group.queries == 0) return;
    if (example.queries <= std::min(kMostRowQueries, kernel.lanes / 2)) {
      attend_by_rows(example, group);
    } else if (example.keys < kKeysWorthPrefetching || task + 1 == tasks) {
      attend_by_columns(example, group, nullptr);
    } else {
      const QueryGroup next = group_of(task + 1, example_of(task + 1));
      attend_by_columns(example, group, &next);
    }
    if (problem.causal) redo_queries_with_nan(example, group);
  });
}

}  // namespace lt::kernels
