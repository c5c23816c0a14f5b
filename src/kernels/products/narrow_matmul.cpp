#include "kernels/products/narrow_matmul.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/matmul/microkernel.h"
#include "kernels/products/batch_cursor.h"
#include "kernels/system/run_context.h"
#include "kernels/system/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/products/narrow_matmul.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// So many chains of multiply-adds run side by side, to hide their latency.
constexpr int kChains = 4;

/// Multiplies a strip of `Width` adjacent columns, a row at a time in a vector of that width. The
/// chains that run together come from different parts of the batch, so any shape has enough.
template <class T, int Width>
void multiply_strip(const Matmul& product, const BatchCursor& at, std::int64_t count,
                    std::int64_t column) {
  const hn::CappedTag<T, Width> d;
  const auto a_strides = product.a.strides.last(2);
  const auto b_strides = product.b.strides.last(2);
  const std::int64_t a_step = a_strides[1];
  const std::int64_t b_step = b_strides[0];
  const std::int64_t a_gap = product.batch.empty() ? 0 : product.a.strides.rbegin()[2];
  const std::int64_t b_gap = product.batch.empty() ? 0 : product.b.strides.rbegin()[2];
  const std::int64_t m = product.m;
  const std::int64_t n = product.n;
  const T* a = static_cast<const T*>(product.a.data) + at.a;
  const T* b = static_cast<const T*>(product.b.data) + at.b + (column * b_strides[1]);
  T* c = static_cast<T*>(product.c) + (at.index * m * n) + column;
  const std::int64_t each = divide_up(count, kChains);
  for (std::int64_t matrix = 0; matrix < each; ++matrix) {
    // Past the end, a chain repeats the last matrix.
    std::array<std::int64_t, kChains> own;
    for (int i = 0; i < kChains; ++i) own[i] = std::min(matrix + (i * each), count - 1);
    for (std::int64_t row = 0; row < m; ++row) {
      std::array<hn::Vec<decltype(d)>, kChains> sums;
      sums.fill(hn::Zero(d));
      const T* left = a + (row * a_strides[0]);
      const T* right = b;
      for (std::int64_t terms = product.k; terms > 0; --terms, left += a_step, right += b_step) {
        HWY_UNROLL(4)
        for (int i = 0; i < kChains; ++i) {
          sums[i] = hn::MulAdd(hn::Set(d, left[own[i] * a_gap]),
                               hn::LoadU(d, right + (own[i] * b_gap)), sums[i]);
        }
      }
      HWY_UNROLL(4)
      for (int i = 0; i < kChains; ++i) hn::StoreU(sums[i], d, c + (((own[i] * m) + row) * n));
    }
  }
}

/// Uses the widest vector that a row of `b` fills. The last strip may overlap the one before.
template <class T, int Width = std::min<int>(8, HWY_LANES(T))>
void multiply_strips(const Matmul& product, const BatchCursor& at, std::int64_t count) {
  if constexpr (Width > 1) {
    if (product.n < Width || product.b.strides.back() != 1)
      return multiply_strips<T, Width / 2>(product, at, count);
  }
  for (std::int64_t column = 0; column < product.n; column += Width)
    multiply_strip<T, Width>(product, at, count, std::min(column, product.n - Width));
}

/// `count` matrices along the batch's last dimension, of a depth of one block at most.
void multiply_matrices(const Matmul& product, const BatchCursor& at, std::int64_t count) {
  (product.dtype == f32 ? multiply_strips<float> : multiply_strips<double>)(product, at, count);
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(multiply_matrices);

namespace {

/// With more chains than this for each matrix, tiles are faster.
constexpr std::int64_t kMostChains = 32;
/// A batch, or a depth in blocks, has at least this many, so that few chains run idle.
constexpr std::int64_t kLeastMatrices = 4;
/// The matrices that are multiplied a strip at a time have about this many elements together, and
/// so stay in the L1 cache from one strip to the next.
constexpr std::int64_t kGroupElements = 4096;

/// How many chains of multiply-adds a matrix takes.
std::int64_t chains_of(const Matmul& product) {
  const std::int64_t width = product.b.strides.back() == 1 ? 4 : 1;
  return product.m * divide_up(product.n, width);
}

void multiply_batch(const Matmul& product, int threads) {
  const std::int64_t matrices = matrix_count(product);
  const double nanoseconds = 0.25 * static_cast<double>(matrices) *
                             static_cast<double>(chains_of(product) * (product.k + 2));
  threads = threads_worth_using(nanoseconds, threads);
  const std::int64_t tasks =
      std::min(divide_up(matrices, kLeastMatrices), task_count(nanoseconds, threads, 4));
  const std::int64_t group =
      round_up(divide_up(kGroupElements, (product.m + product.n) * product.k), kLeastMatrices);
  const std::int64_t line = product.batch.back();
  parallel_for(tasks, threads, [&](std::int64_t task) {
    const Interval share = even_part(matrices, 1, tasks, task);
    std::int64_t finished = share.begin;
    for (std::int64_t first = share.begin; first < share.end;) {
      const std::int64_t count = std::min({group, share.end - first, line - (first % line)});
      HWY_DYNAMIC_DISPATCH(multiply_matrices)(product, BatchCursor(product, first), count);
      first += count;
      const bool is_due =
          first == share.end || (first - finished) * product.m * product.n >= kGroupElements;
      if (is_due && product.epilogue)
        product.epilogue(
            {std::exchange(finished, first) * product.m, first * product.m, 0, product.n});
    }
  });
}

/// One deep product. Its blocks of depth are a batch for the threads to share, and their results
/// are then added in order.
template <class T>
void multiply_in_depth(const Matmul& product, const BatchCursor& at, int threads) {
  std::array<T, kGroupElements> sums;
  const std::int64_t results = product.m * product.n;
  const auto a = product.a.strides.last(2);
  const auto b = product.b.strides.last(2);
  const std::array a_strides = {a[1] * kDepthBlock, a[0], a[1]};
  const std::array b_strides = {b[0] * kDepthBlock, b[0], b[1]};
  T* c = static_cast<T*>(product.c) + (at.index * results);
  std::fill_n(c, results, -T{0});  // Unlike 0, -0 changes no sum.
  for (std::int64_t done = 0; done < product.k;) {
    if (done > 0) throw_if_stopped();
    const std::int64_t depth = std::min(kDepthBlock, product.k - done);
    const std::int64_t blocks = std::min((product.k - done) / depth, kGroupElements / results);
    multiply_batch({.dtype = product.dtype,
                    .batch = {&blocks, 1},
                    .m = product.m,
                    .n = product.n,
                    .k = depth,
                    .a = {static_cast<const T*>(product.a.data) + at.a + (done * a[1]),
                          product.dtype, a_strides},
                    .b = {static_cast<const T*>(product.b.data) + at.b + (done * b[0]),
                          product.dtype, b_strides},
                    .c = sums.data(),
                    .epilogue = {}},
                   threads);
    for (std::int64_t i = 0; i < results; ++i) {
      T total = c[i];
      for (std::int64_t block = 0; block < blocks; ++block) total += sums[(block * results) + i];
      c[i] = total;
    }
    done += blocks * depth;
  }
}

}  // namespace

bool is_narrow(const Matmul& product) {
  if (product.packed_b != nullptr || product.a.dtype != product.dtype ||
      product.b.dtype != product.dtype || product.n > 16 || chains_of(product) > kMostChains)
    return false;
  // The threads can share a batch of deep products as it is.
  if (product.k > kDepthBlock)
    return product.k >= 16 * kLeastMatrices * kDepthBlock && matrix_count(product) < kLeastMatrices;
  return product.k > 0 && !product.batch.empty() && product.batch.back() >= kLeastMatrices;
}

void narrow_matmul(const Matmul& product, int threads) {
  if (product.k <= kDepthBlock) return multiply_batch(product, threads);
  const std::int64_t matrices = matrix_count(product);
  for (BatchCursor at(product, 0); at.index < matrices; at.advance())
    (product.dtype == f32 ? multiply_in_depth<float> : multiply_in_depth<double>)(product, at,
                                                                                  threads);
  if (product.epilogue) product.epilogue({0, matrices * product.m, 0, product.n});
}

}  // namespace lt::kernels
#endif
