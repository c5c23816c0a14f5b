#include <limits>
#include <set>
#include <thread>

#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Tensor positives(const Tensor& x) { return index(x, {x > 0}); }

TEST(DataSizes, LazyCodeRecordsThemAndPrintsTheirBounds) {
  const Tensor x = tensor(std::vector<float>{1, 0, 0, 2, 0, 0, 3, 0, 0, 0}, {5, 2});
  Tensor found;
  const auto record = [&] { found = cumsum(cat({nonzero(x) * 2, ones({1, 2}, i64)}), 0); };
  EXPECT_EQ(counted(&Metrics::kernel_launches, record), 0);
  EXPECT_EQ(to_string(nonzero(x).shape()), "[n<=10, 2]");
  EXPECT_EQ(to_string(found.shape()), "[(n + 1)<=11, 2]");
  EXPECT_THAT(found.sizes(), ElementsAre(4, 2));
  EXPECT_EQ(to_string(found.shape()), "[4, 2]");
  EXPECT_TRUE(nonzero(x).dim(0) == 3);
  EXPECT_FALSE(nonzero(x).dim(0) < 3);
}

TEST(DataSizes, ALazyLoopCompilesOnce) {
  Random random(1);
  const auto step = [&] {
    const Tensor kept = positives(random_tensor(random, {50}));
    const std::int64_t count = kept.size(0);
    for (std::int64_t i = 1; i < count; ++i) EXPECT_GT((kept[i] * 2).item<float>(), 0);
    EXPECT_EQ(std::ssize(softmax(kept, 0).to_vector<float>()), count);
  };
  step();
  EXPECT_EQ(counted(&Metrics::compiles,
                    [&] {
                      for (int i = 0; i < 20; ++i) step();
                    }),
            0);
}

TEST(DataSizes, OneMaskGivesOneSymbol) {
  const auto body = [](const Tensor& x) {
    const Tensor keep = x > 0;
    const Tensor a = index(x, {keep});
    const Tensor b = masked_select(x * 2, keep);
    EXPECT_TRUE(a.dim(0) == b.dim(0) && nonzero(keep).dim(0) == a.dim(0));
    return a + b;
  };
  const Function f = compile(body, {{f32, {3}}});
  const Tensor x = floats({1, -1, 2});
  EXPECT_EQ(counted(&Metrics::host_syncs, [&] { f({x}); }), 1);
  EXPECT_THAT(values(f({x})[0]), ElementsAre(3, 6));
}

TEST(DataSizes, AMismatchOrASizeOverItsBoundGivesBothNumbersAndTheLine) {
  const std::string sum_line = "data_sizes_test.cpp:" + std::to_string(__LINE__ + 1);
  const auto sum = [](const Tensor& x) { return positives(x) + positives(-x); };
  const std::string count_line = "data_sizes_test.cpp:" + std::to_string(__LINE__ + 1);
  const auto count = [](const Tensor& x) { return bincount(abs(x).to(i64), {}, 0, 12); };
  const Tensor x = floats({1, 2, 3, 4, 5, -1, -2, -40});
  const auto expect_errors = [&](const auto& run) {
    EXPECT_THAT(error_from(ErrorKind::shape, [&] { run(sum); }),
                AllOf(testing::ContainsRegex("5.* and .*3|3.* and .*5"), HasSubstr(sum_line)));
    EXPECT_THAT(error_from(ErrorKind::bound, [&] { run(count); }),
                AllOf(HasSubstr("to 12, but got 41"), HasSubstr(count_line)));
  };
  expect_errors([&](const auto& body) { eval(body(x)); });
  expect_errors([&](const auto& body) { compile(body, {{f32, {Dim::up_to(9)}}})({x}); });
}

TEST(DataSizes, CompileAsksForABoundWhereTheShapeGivesNone) {
  const std::vector<std::function<Tensor(const Tensor&)>> bodies = {
      [](const Tensor& x) { return bincount(x); }, [](const Tensor& x) { return one_hot(x); },
      [](const Tensor& x) { return repeat_interleave(x, x); }};
  for (const auto& body : bodies) {
    EXPECT_EQ(body(longs({2, 1})).size(-1), 3);
    EXPECT_THAT(error_from(ErrorKind::trace, [&] { compile(body, {{i64, {2}}}); }),
                AllOf(HasSubstr("needs a bound"), HasSubstr("data_sizes_test.cpp:")));
  }
}

TEST(DataSizes, OnlyTheNumberMinusOneAsksForASizeToBeInferred) {
  const Dim minus_one = Dim::from(longs({0}), 5) - 1;
  error_from(ErrorKind::value, [&] { one_hot(longs({2}), minus_one); });
  error_from(ErrorKind::shape, [&] { reshape(ones({4}), {minus_one}); });
}

TEST(DataSizes, LazyTensorsMayBeCapturedPassedAndWritten) {
  const Tensor captured = positives(floats({1, -1, 2}));
  const Tensor argument = positives(floats({-1, 10, 20, -1}));
  const Function f = compile(
      [&](const Tensor& x) {
        return x.add_(captured * captured.dim(0)) + arange(0, captured.size(0));
      },
      {{f32, positives(ones({2})).shape()}});
  EXPECT_THAT(values(f({argument})[0]), ElementsAre(12, 25));
  EXPECT_THAT(values(argument), ElementsAre(12, 24));
}

TEST(DataSizes, ACapturedSizeThatSettlesABroadcastLeavesTheRestToTheCall) {
  const Tensor captured = positives(floats({5, 4, 3}));
  eval(captured);
  const Function f = compile(
      [&](const Tensor& x) {
        const Tensor both = x + captured;
        return std::vector{mean(both), sum(arange(0, both.dim(0))), both % 5};
      },
      {{f32, {Dim::up_to(8)}}});
  const std::vector<Tensor> got = f({floats({1})});
  EXPECT_EQ(got[0].item<float>(), 5);
  EXPECT_EQ(got[1].item<float>(), 3);
  EXPECT_THAT(values(got[2]), ElementsAre(1, 0, 4));
}

TEST(DataSizes, ALoopThatOnlyAsksForSizesDoesNotPileUp) {
  const auto shrink = [] {
    Tensor x = arange(1, 200);
    while (x.size(0) > 0) x = positives(x - 1);
  };
  EXPECT_LE(counted(&Metrics::compiles, shrink), 4);
  const auto advance = [] {
    const Tensor cache = zeros({100, 2});
    Tensor position = longs({0});
    for (int i = 0; i < 100; ++i, position = position + 1)
      eval(cache[Dim::from(position, 99)].fill_(i));
    EXPECT_EQ(sum(cache).item<float>(), 9900);
  };
  EXPECT_LE(counted(&Metrics::compiles, advance), 8);
}

TEST(DataSizes, ALongChainOfSlicesKeepsItsSizesSmall) {
  const auto body = [](const Tensor& x) {
    Tensor window = x;
    for (int i = 0; i < 40; ++i) window = cat({window, x + i}).slice(0, -5);
    return unique(window.slice(0, -4)).values;
  };
  const Function f = compile(body, {{i64, {Dim::up_to(10)}}});
  for (const int size : {0, 1, 7})
    EXPECT_TRUE(matches(f({arange(0, size)})[0], body(arange(0, size))));
}

TEST(DataSizes, RandomNumbersDoNotRepeatUnderAVastBound) {
  const Function f = compile(
      [](const Tensor& x) {
        const Dim n = positives(x).dim(0);
        return rand({n, n}, f64);
      },
      {{f32, {Dim::up_to(std::int64_t{1} << 31)}}});
  std::set<double> drawn;
  for (int i = 0; i < 20; ++i) drawn.insert(f({ones({1})})[0].item<double>());
  EXPECT_EQ(drawn.size(), 20);
}

TEST(DataSizes, ThreadsMayEvaluateOneSymbolAtOnce) {
  Random random(2);
  for (int round = 0; round < 100; ++round) {
    const Tensor x = random_tensor(random, {200});
    const auto want = sum(x > 0).item<std::int64_t>();
    const Unique found = unique(positives(x));
    const std::jthread other([&] { EXPECT_EQ(sum(found.counts).item<std::int64_t>(), want); });
    EXPECT_EQ(std::ssize(found.inverse.to_vector<std::int64_t>()), want);
  }
}

TEST(DataSizes, ALoopThatNeverEvaluatesStaysSmall) {
  Tensor x = floats({1, 2, 3});
  Tensor all = zeros({0});
  for (int i = 0; i < 3000; ++i) {
    x = positives(x);
    if (i < 200) all = cat({all, x});
  }
  EXPECT_THAT(values(x), ElementsAre(1, 2, 3));
  EXPECT_EQ(sum(all).item<float>(), 1200);
}

TEST(Function, NoCallNeedsMoreThanMaxBytesAndSmallOnesFarLess) {
  Random random(3);
  constexpr std::int64_t kBound = 40'000;
  const Tensor w = random_tensor(random, {16, 16});
  const auto body = [&](const Tensor& x) {
    const Tensor rows = index(x, {x.select(1, 0) < 5});
    const Unique found = unique(rows.select(1, 1));
    return std::vector{mean(relu(linear(rows, w)), 0), found.values, found.inverse, x,
                       matmul(rows.transpose(0, 1), rows)};
  };
  const Function f = compile(body, {{f32, {Dim::up_to(kBound), 16}}});
  const std::int64_t most = f.max_bytes();
  const Tensor large = random_tensor(random, {kBound, 16});
  const Tensor small = random_tensor(random, {kBound / 100, 16});
  f({large});  // Packs the weight, and gives each thread its scratch memory.
  const std::int64_t needed = extra_bytes([&] { f({large}); });
  EXPECT_LE(needed, most);
  EXPECT_GE(needed, most / 5);
  EXPECT_LE(extra_bytes([&] { f({small}); }), most / 50);

  const Function vast = compile(body, {{f32, {Dim::up_to(std::int64_t{1} << 60), 16}}});
  EXPECT_EQ(vast.max_bytes(), std::numeric_limits<std::int64_t>::max());
  EXPECT_TRUE(matches(vast({small})[0], f({small})[0]));
}

}  // namespace
}  // namespace lt::test
