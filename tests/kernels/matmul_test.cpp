#include "kernels/matmul/matmul.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <span>
#include <vector>

#include "base/half.h"

namespace lt::kernels {
namespace {

using Sizes = std::vector<std::int64_t>;

enum class Order : std::uint8_t { columns, gaps };

/// Memory of exactly the size that its strides reach, so that a sanitizer sees any overrun. What
/// lies between the elements is NaN.
struct Operand {
  Operand(DType type, const Sizes& sizes, Sizes steps) : dtype(type), strides(std::move(steps)) {
    std::int64_t last = 0;
    for (std::size_t i = 0; i < sizes.size(); ++i) last += (sizes[i] - 1) * strides[i];
    const bool empty = std::ranges::count(sizes, 0) > 0;
    bytes.assign(empty ? 0 : (last + 1) * size_of(dtype), 0xFF);
  }

  void set(std::int64_t at, double value) {
    void* to = &bytes[at * size_of(dtype)];
    const auto single = static_cast<float>(value);
    if (dtype == f64) {
      *static_cast<double*>(to) = value;
    } else if (dtype == f32) {
      *static_cast<float*>(to) = single;
    } else {
      *static_cast<std::uint16_t*>(to) =
          dtype == f16 ? float_to_f16(single) : float_to_bf16(single);
    }
  }

  double get(std::int64_t at) const {
    const void* from = &bytes[at * size_of(dtype)];
    if (dtype == f64) return *static_cast<const double*>(from);
    if (dtype == f32) return *static_cast<const float*>(from);
    const std::uint16_t half = *static_cast<const std::uint16_t*>(from);
    return dtype == f16 ? f16_to_float(half) : bf16_to_float(half);
  }

  Strided view() const { return {bytes.data(), dtype, strides}; }

  DType dtype;
  Sizes strides;
  std::vector<std::uint8_t> bytes;
};

Operand random_matrix(DType dtype, std::int64_t rows, std::int64_t columns, int seed) {
  Operand matrix(dtype, {rows, columns}, {columns, 1});
  std::minstd_rand random(seed);
  for (std::int64_t i = 0; i < rows * columns; ++i) matrix.set(i, random() * 0x1p-30 - 1);
  return matrix;
}

/// The same values as a row-major matrix, in another order.
Operand laid_out(const Operand& matrix, std::int64_t rows, std::int64_t columns, Order order) {
  const std::int64_t row_stride = order == Order::columns ? 1 : 2 * columns + 3;
  const std::int64_t column_stride = order == Order::columns ? rows : 2;
  Operand other(matrix.dtype, {rows, columns}, {row_stride, column_stride});
  const std::size_t size = size_of(matrix.dtype);
  const std::uint8_t* from = matrix.bytes.data();
  std::uint8_t* to = other.bytes.data();
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column, from += size) {
      std::memcpy(to + (row * row_stride + column * column_stride) * size, from, size);
    }
  }
  return other;
}

Operand random_batch(const Sizes& sizes, const Sizes& strides, int seed) {
  Operand batch(f32, sizes, strides);
  batch.bytes = random_matrix(f32, 1, batch.bytes.size() / sizeof(float), seed).bytes;
  return batch;
}

Matmul product_of(const Operand& a, const Operand& b, std::int64_t m, std::int64_t n,
                  std::int64_t k) {
  Matmul product;
  product.dtype = a.dtype == f64 ? f64 : f32;
  product.m = m;
  product.n = n;
  product.k = k;
  product.a = a.view();
  product.b = b.view();
  return product;
}

std::int64_t rows_of(const Matmul& product) {
  std::int64_t rows = product.m;
  for (const std::int64_t size : product.batch) rows *= size;
  return rows;
}

/// Runs the product into memory with guard bytes on both sides.
Operand result_of(Matmul product, int threads = 1, bool pack = false) {
  constexpr std::ptrdiff_t kGuard = 264;
  constexpr std::uint8_t kPattern = 0xFF;
  Operand c(product.dtype, {rows_of(product), product.n}, {product.n, 1});
  std::vector<std::uint8_t> guarded(c.bytes.size() + 2 * kGuard, kPattern);
  product.c = guarded.data() + kGuard;
  PackedMatrix packed;
  if (pack) {
    packed = pack_matrix(product.dtype, product.b, product.k, product.n, threads);
    product.packed_b = &packed;
    product.b.data = nullptr;
  }
  matmul(product, threads);
  const std::vector<std::uint8_t> guard(kGuard, kPattern);
  EXPECT_TRUE(std::equal(guard.begin(), guard.end(), guarded.begin()));
  EXPECT_TRUE(std::equal(guard.begin(), guard.end(), guarded.end() - kGuard));
  c.bytes.assign(guarded.begin() + kGuard, guarded.end() - kGuard);
  return c;
}

std::vector<double> as_doubles(const Operand& matrix) {
  std::vector<double> values(matrix.bytes.size() / size_of(matrix.dtype));
  std::int64_t at = 0;
  for (double& value : values) value = matrix.get(at++);
  return values;
}

/// The bound is a few roundings of the sum of the terms' magnitudes.
testing::AssertionResult is_product(const Operand& c, const Operand& a, const Operand& b,
                                    std::int64_t m, std::int64_t n, std::int64_t k) {
  const double epsilon = c.dtype == f64 ? 0x1p-52 : 0x1p-23;
  const std::vector<double> left = as_doubles(a);
  const std::vector<double> right = as_doubles(b);
  for (std::int64_t i = 0; i < m * n; ++i) {
    double sum = 0;
    double magnitude = 0;
    const double* row = left.data() + i / n * k;
    const double* column = k == 0 ? nullptr : right.data() + i % n;
    for (std::int64_t j = 0; j < k; ++j) {
      const double term = row[j] * column[j * n];
      sum += term;
      magnitude += term < 0 ? -term : term;
    }
    if (!(std::abs(c.get(i) - sum) <= 4 * epsilon * magnitude)) {
      return testing::AssertionFailure()
             << "element " << i << " is " << c.get(i) << ", not " << sum;
    }
  }
  return testing::AssertionSuccess();
}

/// Checks one layout against doubles, and that every other way to run it gives the same bits.
void check_every_way(DType a_type, DType b_type, std::int64_t m, std::int64_t n, std::int64_t k) {
  SCOPED_TRACE(testing::Message() << m << " x " << k << " @ " << k << " x " << n);
  const Operand a = random_matrix(a_type, m, k, 1);
  const Operand b = random_matrix(b_type, k, n, 2);
  const Operand expected = result_of(product_of(a, b, m, n, k));
  ASSERT_TRUE(is_product(expected, a, b, m, n, k));
  EXPECT_TRUE(result_of(product_of(a, b, m, n, k), 3, /*pack=*/true).bytes == expected.bytes);
  for (const Order order : {Order::columns, Order::gaps}) {
    const Operand other_a = laid_out(a, m, k, order);
    const Operand other_b = laid_out(b, k, n, order);
    EXPECT_TRUE(result_of(product_of(other_a, b, m, n, k), 2).bytes == expected.bytes);
    EXPECT_TRUE(result_of(product_of(a, other_b, m, n, k), 4).bytes == expected.bytes);
    EXPECT_TRUE(result_of(product_of(other_a, other_b, m, n, k), 1, /*pack=*/true).bytes ==
                expected.bytes);
  }
}

class MatmulTest : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(EachTarget, MatmulTest,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

TEST_P(MatmulTest, EveryRegisterTile) {
  for (const std::int64_t m : {1, 2, 3, 4, 5, 6, 7, 8, 29}) {
    for (const std::int64_t n : {1, 3, 16, 24, 47, 48, 96, 133}) {
      check_every_way(f32, f32, m, n, 17);
      check_every_way(f64, f64, m, n, 3);
    }
  }
}

TEST_P(MatmulTest, SizesAcrossBlocks) {
  for (const DType type : {f32, f64}) {
    check_every_way(type, type, 70, 1, 390);
    check_every_way(type, type, 3, 2, 2100);
    check_every_way(type, type, 2, 1, 2100);
    check_every_way(type, type, 2, 2100, 1);
  }
  check_every_way(f32, f32, 1, 135, 385);
  check_every_way(f32, f32, 9, 96, 390);
  check_every_way(f64, f64, 13, 37, 770);
  check_every_way(f32, f32, 270, 70, 18);
}

TEST_P(MatmulTest, HalfTypes) {
  for (const DType half : {f16, bf16}) {
    for (const std::int64_t m : {1, 7, 40}) check_every_way(f32, half, m, 135, 37);
    check_every_way(half, half, 13, 3, 390);
    check_every_way(half, f32, 33, 1, 35);
  }
}

TEST_P(MatmulTest, EveryHalfValueWidensExactlyAndIsPackedAtHalfSize) {
  constexpr std::int64_t kValues = 1 << 16;
  Operand one(f32, {1, 1}, {1, 1});
  one.set(0, 1);
  for (const DType half : {f16, bf16}) {
    Operand b(half, {1, kValues}, {kValues, 1});
    for (std::int64_t i = 0; i < kValues; ++i) {
      const auto bits = static_cast<std::uint16_t>(i);
      std::memcpy(&b.bytes[2 * i], &bits, sizeof(bits));
    }
    EXPECT_LT(pack_matrix(f32, b.view(), 1, kValues, 1).panels.size(), b.bytes.size() + 1024);
    for (const bool pack : {false, true}) {
      const Operand c = result_of(product_of(one, b, 1, kValues, 1), 1, pack);
      for (std::int64_t i = 0; i < kValues; ++i) {
        ASSERT_TRUE(std::isnan(b.get(i)) ? std::isnan(c.get(i)) : c.get(i) == b.get(i)) << i;
      }
    }
  }
}

TEST_P(MatmulTest, AnElementHasTheSameBitsWhateverSurroundsIt) {
  constexpr std::int64_t kDepth = 800;
  const Operand a = random_matrix(f32, 21, kDepth, 3);
  const Operand b = random_matrix(f32, kDepth, 130, 4);
  const Operand whole = result_of(product_of(a, b, 21, 130, kDepth));
  for (const std::int64_t m : {1, 2, 21}) {
    for (const std::int64_t n : {1, 17, 130}) {
      const Operand part = result_of(product_of(a, b, m, n, kDepth), 2, /*pack=*/true);
      for (std::int64_t i = 0; i < m * n; ++i)
        ASSERT_EQ(part.get(i), whole.get(i / n * 130 + i % n));
    }
  }
}

TEST_P(MatmulTest, ALongSumStaysAccurate) {
  constexpr std::int64_t kDepth = 1'000'000;
  Operand tenth(f32, {1, 1}, {0, 0});
  tenth.set(0, 0.1);
  const double exact = tenth.get(0) * tenth.get(0) * kDepth;
  // One running sum would be wrong by more than one part in a hundred.
  EXPECT_NEAR(result_of(product_of(tenth, tenth, 1, 1, kDepth)).get(0), exact, 1e-4 * exact);
}

TEST_P(MatmulTest, NonFiniteValuesReachOnlyTheirOwnRowAndColumn) {
  Operand a = random_matrix(f32, 9, 4, 5);
  Operand b = random_matrix(f32, 4, 3, 6);
  a.set(2 * 4, std::numeric_limits<double>::quiet_NaN());
  b.set(3 + 1, std::numeric_limits<double>::infinity());
  for (const bool pack : {false, true}) {
    const Operand c = result_of(product_of(a, b, 9, 3, 4), 1, pack);
    for (int i = 0; i < 9 * 3; ++i) EXPECT_EQ(std::isfinite(c.get(i)), i / 3 != 2 && i % 3 != 1);
  }
}

/// Each matrix of a [3, `inner`] batch must have the bits that it has alone.
void check_batch(std::int64_t inner, std::int64_t m, std::int64_t n, std::int64_t k,
                 const Sizes& a_strides, const Sizes& b_strides) {
  const Sizes batch{3, inner};
  const Operand a = random_batch({3, inner, m, k}, a_strides, 7);
  const Operand b = random_batch({3, inner, k, n}, b_strides, 8);
  Matmul product = product_of(a, b, m, n, k);
  std::vector<std::uint8_t> expected;
  for (std::int64_t i = 0; i < 3 * inner; ++i) {
    Matmul one = product;
    one.a = {&a.bytes[(i / inner * a_strides[0] + i % inner * a_strides[1]) * sizeof(float)], f32,
             std::span(a_strides).last(2)};
    one.b = {&b.bytes[(i / inner * b_strides[0] + i % inner * b_strides[1]) * sizeof(float)], f32,
             std::span(b_strides).last(2)};
    const Operand c = result_of(one);
    expected.insert(expected.end(), c.bytes.begin(), c.bytes.end());
  }
  product.batch = batch;
  for (const int threads : {1, 2, 5}) {
    EXPECT_TRUE(result_of(product, threads).bytes == expected);
    if (b_strides[0] + b_strides[1] == 0) {
      EXPECT_TRUE(result_of(product, threads, /*pack=*/true).bytes == expected);
    }
  }
}

TEST_P(MatmulTest, Batches) {
  check_batch(200, 3, 3, 3, {1800, 9, 3, 1}, {1800, 9, 3, 1});
  check_batch(4, 5, 20, 7, {0, 35, 7, 1}, {140, 0, 1, 7});      // Each side broadcasts.
  check_batch(4, 5, 20, 7, {140, 35, 7, 1}, {0, 0, 20, 1});     // The rows join up.
  check_batch(4, 5, 20, 7, {150, 35, 7, 1}, {140, 0, 20, 1});   // Only the inner ones do.
  check_batch(4, 1, 20, 7, {9, 30, 1000, 1}, {0, 0, 20, 1});    // Single rows always do.
  check_batch(2, 9, 70, 65, {65, 195, 390, 1}, {0, 0, 1, 65});  // They do not, but `b` is shared.
  check_batch(2, 40, 1, 33, {2640, 1320, 33, 1}, {66, 33, 1, 1});
  check_batch(1, 70, 130, 9, {630, 0, 1, 70}, {1170, 0, 130, 1});
}

/// The epilogue negates its tile, so each element must be finished before and untouched after.
void check_epilogue(std::int64_t matrices, std::int64_t m, std::int64_t n, std::int64_t k) {
  const Sizes batch{matrices};
  const Operand a = random_batch({matrices, m, k}, {m * k, k, 1}, 9);
  const Operand b = random_batch({matrices, k, n}, {k * n, n, 1}, 10);
  Matmul product = product_of(a, b, m, n, k);
  product.batch = batch;
  const Operand plain = result_of(product);
  for (const int threads : {1, 3}) {
    std::vector<float> c(matrices * m * n, 1);
    std::atomic<std::size_t> visited = 0;
    const auto negate = [&](const Tile& tile) {
      for (std::int64_t row = tile.row_begin; row < tile.row_end; ++row) {
        for (std::int64_t i = tile.column_begin; i < tile.column_end; ++i) c.at(row * n + i) *= -1;
        visited += tile.column_end - tile.column_begin;
      }
    };
    product.c = c.data();
    product.epilogue = negate;
    matmul(product, threads);
    EXPECT_EQ(visited, c.size());
    for (std::size_t i = 0; i < c.size(); ++i) ASSERT_EQ(c[i], k == 0 ? 0 : -plain.get(i));
  }
}

TEST_P(MatmulTest, TheEpilogueSeesEachFinishedElementOnce) {
  check_epilogue(1, 2, 5, 3);
  check_epilogue(1, 140, 500, 1);
  check_epilogue(2, 20, 70, 390);
  check_epilogue(500, 2, 3, 4);
  check_epilogue(2, 3000, 1, 9);
  check_epilogue(1, 50, 1, 9);
}

TEST_P(MatmulTest, ZeroSizes) {
  check_epilogue(1, 3, 4, 0);
  check_epilogue(3, 70, 80, 0);
  check_epilogue(3, 70, 1, 0);
  check_epilogue(0, 3, 4, 5);
  check_every_way(f32, f32, 0, 4, 5);
  check_every_way(f32, f16, 3, 0, 5);
  check_every_way(f64, f64, 3, 4, 0);
}

}  // namespace
}  // namespace lt::kernels
