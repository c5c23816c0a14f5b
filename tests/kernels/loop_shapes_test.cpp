// The ways of running a loop that its types and sizes select, against the plain evaluator.

#include <cmath>
#include <functional>
#include <limits>

#include "support/targets.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::HasSubstr;
using Results = std::vector<Tensor>;

/// Each result is evaluated alone, so that one which the JIT declines takes no other with it.
void expect_engines_agree(const std::function<Results()>& record, double tolerance = 0) {
  const auto evaluated = [&](const runtime::Target& target) {
    const runtime::TargetScope scope(target);
    const Results results = record();
    for (const Tensor& result : results) eval(result);
    return results;
  };
  const Results want = evaluated(reference_target());
  for (const auto& [name, target] : engines()) {
    const Results got = evaluated(target);
    for (std::size_t i = 0; i < got.size(); ++i)
      EXPECT_TRUE(matches(got[i], want[i], tolerance)) << name << ", result " << i;
  }
}

/// Every pair of the numbers, both in lanes, and then with either shared by all lanes.
template <class T>
void for_all_pairs(const std::vector<T>& numbers, Results (*record)(const Tensor&, const Tensor&)) {
  const Tensor line = tensor(numbers);
  const Tensor column = line.unsqueeze(1);
  const Tensor square = column.expand({line.dim(0), line.dim(0)}).contiguous();
  eval(square);
  expect_engines_agree([&] { return record(square, line); });
  expect_engines_agree([&] { return record(column, line); });
  for (const std::int64_t i : {0, 2, 5})
    expect_engines_agree([&] { return record(line[i], line[i + 1]); });
}

Results for_either_kind(const Tensor& x, const Tensor& y) {
  Results results = {x + y,
                     x - y,
                     x * y,
                     -x + y,
                     abs(x) - y,
                     maximum(x, y),
                     minimum(x, y),
                     x == y,
                     x != y,
                     x < y,
                     x <= y,
                     where(x < y, x, y),
                     (x > y).to(x.dtype()) + y};
  for (const DType type : {boolean, u8, i16, i32, i64, f16, bf16, f32, f64}) {
    results.push_back((x + y).to(type));
    results.push_back(results.back().to(x.dtype()));
  }
  return results;
}

TEST(WideLanes, OfIntegers) {
  using Limits = std::numeric_limits<std::int64_t>;
  std::vector<std::int64_t> numbers = {Limits::min(), Limits::max(), 0, 1, -1,
                                       1LL << 31,     -(1LL << 32)};
  Random random(1);
  for (unsigned shift = 0; shift < 60; shift += 2)
    numbers.push_back(static_cast<std::int64_t>(random()) >> shift);
  for_all_pairs(numbers, for_either_kind);
  for_all_pairs(numbers, [](const Tensor& x, const Tensor& y) -> Results {
    return {x & y,
            x | y,
            x ^ y,
            x << (y & 63),
            x >> (y & 63),
            sum(x * y, -1),
            prod((x + y) | 1, -1),
            amax(x - y, -1),
            amin(x - y, 0),
            argmax(x ^ y, -1)};
  });
}

TEST(WideLanes, OfReals) {
  using Limits = std::numeric_limits<double>;
  std::vector<double> numbers = {
      Limits::quiet_NaN(),  Limits::infinity(), 0.0, -0.0, 2.5, -3.5, 0x1p63, -0x1p31,
      Limits::denorm_min(), -Limits::max()};
  for (int i = 0; i < 27; ++i) numbers.push_back(std::pow(-2.7, i) / 999);
  for_all_pairs(numbers, for_either_kind);
  for_all_pairs(numbers, [](const Tensor& x, const Tensor& y) -> Results {
    const Tensor z = x + y;
    return {x / y,           sqrt(z),        floor(z),     ceil(z),
            trunc(z),        round(z),       exp(z),       gelu(z, Approximate::tanh),
            amax(z, -1) + 0, amin(z, 0) + 0, argmin(z, -1)};
  });
  Random random(2);
  const Tensor x = random_tensor(random, {9, 77}, f64);
  expect_engines_agree(
      [&]() -> Results { return {softmax(x, 0), softmax(x, 1), layer_norm(x, {77}), prod(x, 1)}; },
      1e-13);
}

TEST(WideLanes, GatherAndReportTheIndexThatFails) {
  Random random(3);
  for (const DType type : {f32, f64}) {
    const Tensor x = random_tensor(random, {5, 43}, type);
    const Tensor index = remainder(arange(0, 39) * 7, 43);
    eval(x, index);
    expect_engines_agree([&]() -> Results {
      return {index_select(x, 1, index), flip(x, 1), pad(x, {3, 2}), roll(x, 4, 1),
              x.transpose(0, 1) + arange(0, 5)};
    });
    for (const std::int64_t place : {0, 13, 38}) {
      const Tensor wrong = where(arange(0, 39) == place, 1LL << 40, index);
      eval(wrong);
      for (const auto& [name, target] : engines()) {
        const runtime::TargetScope scope(target);
        EXPECT_THAT(error_from(ErrorKind::index, [&] { eval(index_select(x, 1, wrong)); }),
                    HasSubstr("but got 1099511627776"))
            << name;
      }
    }
  }
}

TEST(ReversedLanes, MatchAGather) {
  Random random(6);
  for (const DType type : {u8, f32, f64}) {
    const Tensor x = random_tensor(random, {3, 5, 75}, type);
    const auto backwards = [](const Tensor& t, int axis) {
      return index_select(t, axis, t.size(axis) - 1 - arange(0, t.size(axis)));
    };
    for (const auto& [name, target] : engines()) {
      const runtime::TargetScope scope(target);
      EXPECT_TRUE(matches(flip(x, {0, 2}), backwards(backwards(x, 0), 2))) << name;
      EXPECT_TRUE(matches(flip(flip(x, 2).transpose(1, 2).flatten(), 0),
                          backwards(backwards(x, 2).transpose(1, 2).flatten(), 0)))
          << name;
      const Tensor y = x.clone();
      eval(y);
      y[1].copy_(flip(y[1], -1));
      EXPECT_TRUE(matches(y[1], backwards(x[1], 1))) << name;
    }
  }
}

TEST(ShortRows, RepeatWhatEachRowShares) {
  Random random(4);
  for (const std::int64_t rows : {1024, 5003}) {
    const Tensor x = random_tensor(random, {rows, 3});
    const Tensor table = random_tensor(random, {3, 4});
    eval(x, table);
    const Tensor bias = table.select(1, 2);
    const Tensor got = (x - bias) * table[1][1];
    eval(got);
    for (int i = 0; i < 3; ++i)
      EXPECT_TRUE(matches(got.select(1, i), (x.select(1, i) - bias[i]) * table[1][1]));
    const Tensor changed = x.clone();
    eval(changed);
    changed.slice(0, 1).sub_(bias).mul_(table[1][1]);
    EXPECT_TRUE(matches(changed, cat({x.slice(0, 0, 1), got.slice(0, 1)})));
  }
}

TEST(NarrowAndTransposingLoops, PutEachElementInItsPlace) {
  Random random(9);
  for (const DType dtype : {u8, f32, f64}) {
    for (const std::int64_t width : {2, 3, 11, 70}) {
      const Tensor x = random_tensor(random, {3, 333, width}, dtype);
      const std::vector<double> flat = values(x);
      for (const auto& [name, target] : engines()) {
        const runtime::TargetScope scope(target);
        const std::vector<double> flipped = values(flip(x, {2}));
        const std::vector<double> turned = values(x.transpose(1, 2).contiguous());
        std::int64_t wrong = 0;
        for (std::int64_t i = 0; i < std::ssize(flat); ++i) {
          const std::int64_t row = i / width;
          const std::int64_t column = i % width;
          wrong += flipped[(row * width) + width - 1 - column] != flat[i] ||
                           turned[(((row / 333 * width) + column) * 333) + (row % 333)] != flat[i]
                       ? 1
                       : 0;
        }
        EXPECT_EQ(wrong, 0) << name << ", " << width << " of " << dtype;
      }
    }
  }
}

TEST(LongColumns, GiveWhatRowsGive) {
  Random random(5);
  const Tensor x = random_tensor(random, {2, 1100, 37});
  const Tensor rows = x.transpose(1, 2).contiguous();
  eval(x, rows);
  EXPECT_TRUE(matches(log_softmax(x, 1), log_softmax(rows, 2).transpose(1, 2), 1e-5));
}

TEST(StreamingLoops, GiveWhatCachedOnesGive) {
  // One row in 16 starts a cache line.
  constexpr std::int64_t kRows = 8500;
  constexpr std::int64_t kColumns = 1025;
  const Tensor x = arange(0, kRows * kColumns).to(f32).view({kRows, kColumns});
  const Tensor bias = arange(0, kColumns).to(f32);
  eval(x, bias);
  const auto record = [&](const Tensor& rows) -> Results {
    return {rows + bias, rows - amax(rows, 1, true)};
  };
  for (std::size_t i = 0; i < 2; ++i) {
    const Tensor whole = record(x)[i];
    eval(whole);
    for (std::int64_t row = 0; row < kRows; row += 500)
      EXPECT_TRUE(all(whole.narrow(0, row, 500) == record(x.narrow(0, row, 500))[i]).item<bool>())
          << row;
  }
}

}  // namespace
}  // namespace lt::test
