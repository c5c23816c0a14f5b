#include "kernels/attention/attention.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

namespace lt::kernels {
namespace {

using Four = std::array<std::int64_t, 4>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Random values, in memory of exactly the size that the strides reach.
template <class T>
struct Operand {
  Operand() = default;
  Operand(const Four& sizes, const Four& steps, int seed) : strides(steps) {
    std::int64_t last = 0;
    for (int i = 0; i < 4; ++i) last += (sizes[i] - 1) * strides[i];
    values.resize(std::ranges::count(sizes, 0) > 0 ? 0 : last + 1);
    std::minstd_rand random(seed);
    for (T& value : values) value = static_cast<T>(random() * 0x1p-29 - 2);
  }

  T& at(std::int64_t batch, std::int64_t head, std::int64_t row, std::int64_t column) {
    return values[batch * strides[0] + head * strides[1] + row * strides[2] + column * strides[3]];
  }
  Strided view() const {
    return {values.empty() ? nullptr : values.data(), dtype_of<T>(), strides};
  }

  Four strides{};
  std::vector<T> values;
};

enum class Order : std::uint8_t { tokens, transposed, gaps };
enum class Mask : std::uint8_t { none, padding, full, transposed };

struct Shape {
  std::int64_t batch = 1, heads = 1, key_heads = 1, queries = 1, keys = 1, width = 8,
               value_width = 8;
  Order order = Order::tokens;
  Mask mask = Mask::none;
  bool causal = false;
};

template <class T>
class Case {
 public:
  explicit Case(const Shape& sizes)
      : shape(sizes),
        scale(1 / std::sqrt(std::max<double>(shape.width, 1))),
        query(operand(shape.heads, shape.queries, shape.width, 1)),
        key(operand(shape.key_heads, shape.keys, shape.width, 2)),
        value(operand(shape.key_heads, shape.keys, shape.value_width, 3)) {
    const Four all{shape.batch, shape.heads, shape.queries, shape.keys};
    const std::int64_t matrix = shape.queries * shape.keys;
    if (shape.mask == Mask::padding) mask = {all, {shape.keys, 0, 0, 1}, 4};
    if (shape.mask == Mask::full) mask = {all, {shape.heads * matrix, matrix, shape.keys, 1}, 4};
    if (shape.mask == Mask::transposed) mask = {all, {0, 0, 2, 2 * shape.queries}, 4};
  }

  /// Runs into memory with guards on both sides.
  std::vector<T> run(int threads) const {
    constexpr std::ptrdiff_t kGuard = 67;
    constexpr T kPattern = 12345;
    std::vector<T> out(shape.batch * shape.queries * shape.heads * shape.value_width + 2 * kGuard,
                       kPattern);
    attention({dtype_of<T>(), shape.batch, shape.heads, shape.queries, shape.keys, shape.width,
               shape.value_width, shape.key_heads, query.view(), key.view(), value.view(),
               mask.view(), shape.causal, scale, out.data() + kGuard},
              threads);
    EXPECT_EQ(std::count(out.begin(), out.begin() + kGuard, kPattern), kGuard);
    EXPECT_EQ(std::count(out.end() - kGuard, out.end(), kPattern), kGuard);
    return {out.begin() + kGuard, out.end() - kGuard};
  }

  /// Compares with doubles, and the bits among thread counts. Values are at most 2.
  void check() {
    SCOPED_TRACE(testing::Message() << shape.queries << " queries, " << shape.keys << " keys");
    const std::vector<T> out = run(1);
    const std::vector<T> threaded = run(5);
    ASSERT_TRUE(out.empty() ||
                std::memcmp(out.data(), threaded.data(), out.size() * sizeof(T)) == 0);
    const double tolerance = 32 * std::numeric_limits<T>::epsilon();
    const T* got = out.data();
    for (const double expected : reference()) {
      if (!(std::isnan(expected) ? std::isnan(*got) : std::abs(*got - expected) <= tolerance)) {
        FAIL() << "element " << got - out.data() << " is " << *got << ", not " << expected;
      }
      ++got;
    }
  }

  Shape shape;
  double scale;
  Operand<T> query, key, value, mask;

 private:
  Operand<T> operand(std::int64_t heads, std::int64_t rows, std::int64_t width, int seed) const {
    const std::int64_t matrix = rows * width;
    Four strides{heads * matrix, width, heads * width, 1};
    if (shape.order == Order::transposed) strides = {heads * matrix, matrix, 1, rows};
    if (shape.order == Order::gaps) strides = {0, 2 * matrix, 2 * width, 2};
    return {{shape.batch, heads, rows, width}, strides, seed};
  }

  /// Row-major doubles, `rows` of them for each head of each batch.
  std::vector<double> doubles_of(Operand<T>& operand, std::int64_t heads, std::int64_t rows,
                                 std::int64_t width) const {
    std::vector<double> all(shape.batch * heads * rows * width);
    double* to = all.data();
    const std::int64_t step = operand.strides[3];
    for (std::int64_t row = 0; width > 0 && row < shape.batch * heads * rows; ++row) {
      const T* from = &operand.at(row / rows / heads, row / rows % heads, row % rows, 0);
      for (std::int64_t i = 0; i < width; ++i) *to++ = from[i * step];
    }
    return all;
  }

  /// One query's result. `scores` begins as its mask.
  void attend(const double* one, const double* keys, const double* values, double* scores,
              std::int64_t count, double* out) const {
    double largest = -kInfinity;
    for (std::int64_t j = 0; j < count; ++j) {
      for (std::int64_t i = 0; i < shape.width; ++i) scores[j] += scale * one[i] * *keys++;
      if (std::isnan(scores[j]) || scores[j] > largest) largest = scores[j];
    }
    if (largest == -kInfinity) return;
    double total = 0;
    for (std::int64_t j = 0; j < count; ++j) {
      const double weight = std::exp(scores[j] - largest);
      total += weight;
      for (std::int64_t i = 0; i < shape.value_width; ++i) out[i] += weight * *values++;
    }
    for (std::int64_t i = 0; i < shape.value_width; ++i) out[i] /= total;
  }

  std::vector<double> reference() {
    const std::int64_t rows = shape.batch * shape.heads * shape.queries;
    const auto queries = doubles_of(query, shape.heads, shape.queries, shape.width);
    const auto keys = doubles_of(key, shape.key_heads, shape.keys, shape.width);
    const auto values = doubles_of(value, shape.key_heads, shape.keys, shape.value_width);
    auto scores = shape.mask == Mask::none
                      ? std::vector<double>(rows * shape.keys)
                      : doubles_of(mask, shape.heads, shape.queries, shape.keys);
    std::vector<double> out(rows * shape.value_width);
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t position = row % shape.queries;
      const std::int64_t head = row / shape.queries;  // Counted through the batch.
      const std::int64_t first_key = head / (shape.heads / shape.key_heads) * shape.keys;
      const std::int64_t token = head / shape.heads * shape.queries + position;
      attend(queries.data() + row * shape.width, keys.data() + first_key * shape.width,
             values.data() + first_key * shape.value_width, scores.data() + row * shape.keys,
             shape.causal ? std::min(position + 1, shape.keys) : shape.keys,
             out.data() + (token * shape.heads + head % shape.heads) * shape.value_width);
    }
    return out;
  }
};

void check(const Shape& shape) {
  Case<float>(shape).check();
  Case<double>(shape).check();
}

class AttentionTest : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(EachTarget, AttentionTest,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

TEST_P(AttentionTest, SizesAcrossBlocks) {
  for (const std::int64_t queries : {1, 2, 8, 9, 70}) {
    for (const std::int64_t keys : {1, 17, 64, 261}) {
      check({.queries = queries, .keys = keys, .width = 5, .value_width = 7});
    }
  }
  check({.batch = 2,
         .heads = 3,
         .key_heads = 3,
         .queries = 16,
         .keys = 16,
         .width = 32,
         .value_width = 32,
         .mask = Mask::padding});
  for (const std::int64_t queries : {1, 3, 20}) {
    check({.queries = queries, .keys = 70, .width = 130, .value_width = 145});
  }
}

TEST_P(AttentionTest, LayoutsMasksAndSharedHeads) {
  for (const Order order : {Order::tokens, Order::transposed, Order::gaps}) {
    for (const Mask mask : {Mask::padding, Mask::full, Mask::transposed}) {
      check({2, 4, 2, 19, 21, 17, 3, order, mask});
      check({1, 2, 1, 2, 260, 3, 4, order, mask});
      check({2, 2, 2, 1, 21, 19, 18, order, mask});
      check({2, 22, 2, 1, 19, 16, 5, order, mask});
    }
  }
  check({.queries = 70, .keys = 140, .mask = Mask::full});
}

TEST_P(AttentionTest, Causal) {
  for (const std::int64_t queries : {1, 4, 65, 150}) {
    for (const std::int64_t keys : {3, 140}) {
      check({.heads = 2,
             .queries = queries,
             .keys = keys,
             .width = 4,
             .value_width = 3,
             .mask = keys == 3 ? Mask::padding : Mask::none,
             .causal = true});
    }
  }
}

TEST_P(AttentionTest, ZeroSizes) {
  for (const std::int64_t queries : {1, 20}) {
    check({.batch = 0, .queries = queries});
    check({.heads = 0, .key_heads = 0, .queries = queries});
    check({.queries = queries, .keys = 0});
    check({.queries = queries, .keys = 5, .width = 0});
    check({.queries = queries, .value_width = 0});
  }
  check({.queries = 0});
}

/// Hides the first keys, the last keys, or all of them, which `-inf` turns into exact zeros.
template <class T>
void check_hidden_keys(std::int64_t queries, T hidden) {
  Case<T> masked({.batch = 3, .queries = queries, .keys = 300, .mask = Mask::padding});
  for (std::int64_t key = 0; key < 300; ++key) {
    masked.mask.at(0, 0, 0, key) = key < 270 ? hidden : 0;
    masked.mask.at(1, 0, 0, key) = key < 10 ? 0 : hidden;
    masked.mask.at(2, 0, 0, key) = hidden < -1e30 ? hidden : 0;
  }
  masked.check();
  std::feclearexcept(FE_UNDERFLOW);
  const std::vector<T> out = masked.run(1);
  EXPECT_FALSE(std::fetestexcept(FE_UNDERFLOW)) << "subnormal numbers are slow";
  if (std::isinf(hidden)) {
    EXPECT_EQ(std::count(out.begin(), out.end(), T{0}), queries * 8);
  }
}

TEST_P(AttentionTest, HiddenKeys) {
  for (const std::int64_t queries : {1, 9}) {
    for (const double hidden : {-kInfinity, -1e9, -720.0, -95.0}) {
      check_hidden_keys<float>(queries, static_cast<float>(hidden));
      check_hidden_keys<double>(queries, hidden);
    }
    check_hidden_keys(queries, std::numeric_limits<float>::lowest());
    check_hidden_keys(queries, std::numeric_limits<double>::lowest());
  }
}

TEST_P(AttentionTest, NaNReachesOnlyTheRowsThatSeeIt) {
  for (const std::int64_t queries : {2, 9}) {
    for (const std::int64_t key : {0, 100, 299}) {
      Case<float> poisoned({6, 1, 1, queries, 300, 2, 2, Order::tokens, Mask::full});
      poisoned.query.at(0, 0, 1, 0) = kNaN;
      poisoned.key.at(1, 0, key, 1) = kNaN;
      poisoned.value.at(2, 0, key, 1) = kNaN;
      poisoned.mask.at(3, 0, 1, key) = kNaN;
      poisoned.mask.at(4, 0, 1, key) = kInfinity;
      std::fill_n(&poisoned.mask.at(5, 0, 1, 0), 300, -kInfinity);
      poisoned.mask.at(5, 0, 1, key) = kNaN;
      poisoned.check();
    }
  }
}

/// With scores of 0 and x, and values of 0 and 1, the result is exp(x) / (1 + exp(x)).
template <class T>
void check_exponential(double lowest) {
  constexpr std::int64_t kPoints = 5000;
  Case<T> logistic({.queries = kPoints, .keys = 2, .width = 1, .value_width = 1});
  logistic.key.values = logistic.value.values = {0, 1};
  for (std::int64_t i = 0; i < kPoints; ++i) {
    logistic.query.values[i] = static_cast<T>(lowest * std::pow(i / double{kPoints}, 3));
  }
  const std::vector<T> out = logistic.run(1);
  for (std::int64_t i = 0; i < kPoints; ++i) {
    const double x = logistic.query.values[i];
    const double expected = 1 / (1 + std::exp(-x));
    // Rounding a score of x is itself an error of up to x / 2 places in its weight.
    ASSERT_NEAR(out[i], expected, (4 - x) * std::numeric_limits<T>::epsilon() * expected) << x;
  }
}

TEST_P(AttentionTest, TheExponentialIsAccurate) {
  check_exponential<float>(-69);
  check_exponential<double>(-600);
}

}  // namespace
}  // namespace lt::kernels
