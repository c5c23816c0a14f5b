#include "kernels/attention/streaming.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/streaming.cpp"
#include <hwy/foreach_target.h>

#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

/// How many rows ahead the keys and the values are prefetched.
constexpr std::int64_t kRowsAhead = 16;

/// Lane i of the result is the sum of the lanes of vector i.
template <class T>
HWY_INLINE Vector<T> sum_each(std::array<Vector<T>, kLanes<T>>& vectors) {
#if HWY_TARGET != HWY_SCALAR
  const Tag<T> d;
  HWY_UNROLL(16)
  for (int step = 0; step < kLanes<T> - 1; ++step) {
    // A queue: each step takes two vectors and leaves their sums by pairs of lanes.
    const auto low = vectors[2 * step % kLanes<T>];
    const auto high = vectors[(2 * step + 1) % kLanes<T>];
    vectors[step] = hn::Add(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
  }
#endif
  return vectors[std::max<std::int64_t>(kLanes<T> - 2, 0)];
}

/// Each key is loaded, and widened, once for all the queries.
template <class T, class Key, int Queries>
void dot_rows_of(const MatrixView& queries, std::int64_t width, const MatrixView& all_keys,
                 std::int64_t count, T* scores, std::int64_t score_stride) {
  const Tag<T> d;
  const std::int64_t whole = width - width % kLanes<T>;
  const auto* query = static_cast<const T*>(queries.data);
  const auto* keys = static_cast<const Key*>(all_keys.data);
  const std::int64_t query_stride = queries.row_stride;
  const std::int64_t key_stride = all_keys.row_stride;
  std::array<std::array<Vector<T>, kLanes<T>>, Queries> sums;
  for (auto& row : sums) row.fill(hn::Zero(d));
  for (std::int64_t first = 0; first < count; first += kLanes<T>) {
    const std::int64_t lanes = std::min(kLanes<T>, count - first);
    HWY_UNROLL(1)
    for (std::int64_t i = 0; i < lanes; ++i, keys += key_stride) {
      std::array<Vector<T>, Queries> sum;
      sum.fill(hn::Zero(d));
      for (std::int64_t at = 0; at < whole; at += kLanes<T>) {
        __builtin_prefetch(keys + kRowsAhead * key_stride + at);
        const auto key = load_as<T>(keys + at);
        HWY_UNROLL(4)
        for (int q = 0; q < Queries; ++q)
          sum[q] = hn::MulAdd(hn::LoadU(d, query + q * query_stride + at), key, sum[q]);
      }
      HWY_UNROLL(4)
      for (int q = 0; q < Queries; ++q) {
        sums[q][i] =
            whole == width
                ? sum[q]
                : hn::MulAdd(load_first<T>(query + q * query_stride + whole, width - whole),
                             load_first<T>(keys + whole, width - whole), sum[q]);
      }
    }
    for (int q = 0; q < Queries; ++q)
      hn::StoreU(sum_each<T>(sums[q]), d, scores + q * score_stride + first);
  }
}

template <class T, class Value, int Queries>
std::int64_t weigh_values_of(const MatrixProduct& product) {
  const Tag<T> d;
  // Their sums, the weights and one value fit sixteen registers.
  constexpr int kVectors = Queries <= 3 ? 4 : 2;
  constexpr std::int64_t kColumns = kVectors * kLanes<T>;
  const std::int64_t columns = product.n - product.n % kColumns;
  const std::int64_t weight_stride = product.a.row_stride;
  const std::int64_t value_stride = product.b.row_stride;
  for (std::int64_t first = 0; first < columns; first += kColumns) {
    const auto* weights = static_cast<const T*>(product.a.data);
    const auto* values = static_cast<const Value*>(product.b.data) + first;
    std::array<Vector<T>, std::size_t{Queries} * kVectors> sums;
    sums.fill(hn::Zero(d));
    HWY_UNROLL(1)
    for (std::int64_t i = product.k; i > 0; --i, ++weights, values += value_stride) {
      // The first pass fetches the next one's columns too.
      __builtin_prefetch(values + kRowsAhead * value_stride);
      __builtin_prefetch(values + kRowsAhead * value_stride + kColumns);
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) {
        const auto value = load_as<T>(values + v * kLanes<T>);
        HWY_UNROLL(4)
        for (int q = 0; q < Queries; ++q) {
          Vector<T>& sum = sums[q * kVectors + v];
          sum = hn::MulAdd(hn::Set(d, weights[q * weight_stride]), value, sum);
        }
      }
    }
    HWY_UNROLL(12)
    for (int i = 0; i < Queries * kVectors; ++i) {
      T* out = reinterpret_cast<T*>(product.c) + i / kVectors * product.c_row_stride + first +
               i % kVectors * kLanes<T>;
      hn::StoreU(product.accumulate ? hn::Add(hn::LoadU(d, out), sums[i]) : sums[i], d, out);
    }
  }
  return columns;
}

/// For each number of queries.
template <class T>
struct Variants {
  template <class Stored>
  static constexpr Variants of() {
    return {{dot_rows_of<T, Stored, 1>, dot_rows_of<T, Stored, 2>, dot_rows_of<T, Stored, 3>,
             dot_rows_of<T, Stored, 4>},
            {weigh_values_of<T, Stored, 1>, weigh_values_of<T, Stored, 2>,
             weigh_values_of<T, Stored, 3>, weigh_values_of<T, Stored, 4>}};
  }
  static Variants of(DType stored) {
    if constexpr (std::is_same_v<T, float>) {
      if (stored != f32) return stored == f16 ? of<F16>() : of<BF16>();
    }
    return of<T>();
  }

  std::array<decltype(&dot_rows_of<T, T, 1>), kMostStreamedQueries> dot_rows;
  std::array<decltype(&weigh_values_of<T, T, 1>), kMostStreamedQueries> weigh_values;
};

template <class T>
void dot_rows(const MatrixView& queries, std::int64_t query_count, std::int64_t width,
              const MatrixView& keys, std::int64_t count, T* scores, std::int64_t score_stride) {
  Variants<T>::of(keys.dtype)
      .dot_rows[query_count - 1](queries, width, keys, count, scores, score_stride);
}

template <class T>
std::int64_t weigh_values(const MatrixProduct& product) {
  return Variants<T>::of(product.b.dtype).weigh_values[product.m - 1](product);
}

template <class T>
constexpr StreamingKernels<T> kKernels{dot_rows<T>, weigh_values<T>};

const StreamingKernels<float>* float_kernels() { return &kKernels<float>; }
const StreamingKernels<double>* double_kernels() { return &kKernels<double>; }

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(float_kernels);
HWY_EXPORT(double_kernels);

template <>
const StreamingKernels<float>& streaming_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_kernels)();
}

template <>
const StreamingKernels<double>& streaming_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_kernels)();
}

}  // namespace lt::kernels
#endif
