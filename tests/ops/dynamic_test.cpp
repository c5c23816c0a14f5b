#include <cmath>
#include <limits>
#include <map>

#include "support/instruction_sets.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

using Longs = std::vector<std::int64_t>;

constexpr std::int64_t kHighest = std::numeric_limits<std::int64_t>::max();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

Longs random_longs(Random& random, std::int64_t count, std::int64_t low, std::int64_t high) {
  Longs numbers(count);
  for (std::int64_t& number : numbers) number = between(random, low, high);
  return numbers;
}

TEST(Nonzero, FindsCoordinatesAtEveryDensityOnEveryInstructionSet) {
  Random random(1);
  for (const std::int64_t one_in : {1, 2, 9, 300}) {
    for (const Longs& sizes : {Longs{1, 1, 63}, Longs{3, 5, 64}, Longs{37, 1301, 3}}) {
      const Longs data = random_longs(random, sizes[0] * sizes[1] * sizes[2], 1, one_in);
      Longs flat;
      Longs coordinates;
      for (std::int64_t i = 0; i < std::ssize(data); ++i) {
        if (data[i] != 1) continue;
        flat.push_back(i);
        coordinates.insert(coordinates.end(),
                           {i / sizes[2] / sizes[1], i / sizes[2] % sizes[1], i % sizes[2]});
      }
      for_each_instruction_set([&] {
        const Tensor mask = tensor(data, sizes) == 1;
        EXPECT_EQ(nonzero(mask).to_vector<std::int64_t>(), coordinates);
        EXPECT_EQ(nonzero(mask.flatten()).to_vector<std::int64_t>(), flat);
        for (const std::size_t rows : {flat.size() / 2, flat.size() + 2}) {
          Longs cut = coordinates;
          cut.resize(3 * rows, -7);
          EXPECT_EQ(nonzero_static(mask, rows, -7).to_vector<std::int64_t>(), cut);
        }
      });
    }
  }
}

TEST(Unique, AgreesWithAMapWhetherItCountsOrSorts) {
  Random random(2);
  for (const std::int64_t count : {1, 70, 90'000}) {
    for (const std::int64_t reach : Longs{0, 400, 5000, 1'000'000'000}) {
      const Longs data = random_longs(random, count, -reach, reach);
      std::map<std::int64_t, std::int64_t> counted;
      for (const std::int64_t number : data) ++counted[number];
      Longs keys;
      Longs counts;
      for (const auto& [key, times] : counted) {
        keys.push_back(key);
        counts.push_back(times);
      }
      for (const DType dtype : {i32, i64, f64}) {
        const Unique got = unique(longs(data).to(dtype));
        eval(got.values, got.inverse, got.counts);
        EXPECT_EQ(got.values.to_vector<std::int64_t>(), keys);
        EXPECT_EQ(got.counts.to_vector<std::int64_t>(), counts);
        EXPECT_EQ(index(got.values, {got.inverse}).to_vector<std::int64_t>(), data);
      }
    }
  }
}

TEST(Unique, TakesTheEndsOfEachType) {
  EXPECT_EQ(unique(longs({kHighest, -kHighest - 1, kHighest})).values.to_vector<std::int64_t>(),
            (Longs{-kHighest - 1, kHighest}));
  EXPECT_EQ(unique(longs({kHighest, kHighest - 2})).values.to_vector<std::int64_t>(),
            (Longs{kHighest - 2, kHighest}));
  const Tensor x = floats({kNan, 0.0F, -0.0F, kNan, kNan, -1});
  EXPECT_TRUE(matches(unique(x).values, floats({-1, 0.0F, kNan, kNan, kNan})));
  EXPECT_THAT(values(unique(x).inverse), ElementsAre(2, 1, 1, 3, 4, 0));
  EXPECT_THAT(values(unique_consecutive(x).counts), ElementsAre(1, 2, 1, 1, 1));
}

TEST(Unique, LeavesOutWhatNobodyReads) {
  Random random(3);
  constexpr std::int64_t kCount = 100'000;
  const Tensor x = longs(random_longs(random, kCount, 0, 9));
  const Unique found = unique(x);
  // The values need room for as many as there are elements, and so would each of the others.
  EXPECT_LT(extra_bytes([&] { eval(found.values); }), kCount * 8 * 3 / 2);
  EXPECT_EQ(sum(found.counts).item<std::int64_t>(), kCount);
  EXPECT_TRUE(matches(found.inverse, x));
}

TEST(Bincount, CountsAndWeighsInOrderOnAnyThreadCount) {
  Random random(4);
  for (const std::int64_t highest : {0, 999, 3000, 500'000}) {
    const Longs data = random_longs(random, 150'001, 0, highest);
    const Tensor weights = random_tensor(random, {data.size()});
    const std::vector<float> each = weights.to_vector<float>();
    Longs counts(std::ranges::max(data) + 1);
    std::vector<float> sums(counts.size());
    for (std::size_t i = 0; i < data.size(); ++i) {
      ++counts[data[i]];
      sums[data[i]] += each[i];
    }
    for (const int count : {1, 3}) {
      const Threads threads(count);
      EXPECT_TRUE(matches(bincount(longs(data).to(count == 1 ? i32 : i64)), longs(counts)));
      EXPECT_TRUE(matches(bincount(longs(data), weights), floats(sums)));
    }
  }
}

TEST(Dynamic, BadCountsAreNamed) {
  EXPECT_THAT(error_from(ErrorKind::value, [] { eval(bincount(longs({3, -4}))); }),
              AllOf(HasSubstr("bincount"), HasSubstr("-4")));
  EXPECT_THAT(
      error_from(ErrorKind::value, [] { eval(repeat_interleave(ones({2}), longs({5, -1}))); }),
      HasSubstr("-1"));
  const Tensor wraps = longs({kHighest, kHighest, 3});
  error_from(ErrorKind::value, [&] { eval(repeat_interleave(ones({3}), wraps)); });
  error_from(ErrorKind::bound, [] { eval(bincount(longs({kHighest}))); });
  error_from(ErrorKind::shape, [] { repeat_interleave(ones({3}), longs({1, 2})); });
  EXPECT_THAT(error_from(ErrorKind::bound, [] { bincount(longs({1}), {}, 9, 8); }),
              AllOf(HasSubstr("9"), HasSubstr("8")));
}

TEST(Nms, KeepsWhatAPlainLoopKeeps) {
  Random random(5);
  constexpr std::int64_t kCount = 400;
  std::vector<double> corners;
  for (std::int64_t i = 0; i < kCount; ++i) {
    const Longs at = random_longs(random, 2, 0, 60);
    const Longs size = random_longs(random, 2, 0, 12);
    for (const std::int64_t c : {at[0], at[1], at[0] + size[0], at[1] + size[1]})
      corners.push_back(c);
  }
  const Tensor scores = longs(random_longs(random, kCount, 0, 99)).to(f32);
  const auto too_close = [&](const double* a, const double* b) {
    const double shared = std::max(0.0, std::min(a[2], b[2]) - std::max(a[0], b[0])) *
                          std::max(0.0, std::min(a[3], b[3]) - std::max(a[1], b[1]));
    return 4 * shared > ((a[2] - a[0]) * (a[3] - a[1])) + ((b[2] - b[0]) * (b[3] - b[1])) - shared;
  };
  Longs kept;
  for (const std::int64_t i : argsort(scores, 0, true).to_vector<std::int64_t>()) {
    if (std::ranges::none_of(kept,
                             [&](auto k) { return too_close(&corners[4 * i], &corners[4 * k]); }))
      kept.push_back(i);
  }
  ASSERT_TRUE(kept.size() > 128 && kept.size() < kCount - 50) << kept.size();
  for_each_instruction_set([&] {
    for (const DType dtype : {f16, f32, f64})
      EXPECT_TRUE(matches(nms(tensor(corners, {kCount, 4}).to(dtype), scores, 0.25), longs(kept)));
  });
}

}  // namespace
}  // namespace lt::test
