// Lazy code computes a value once, compiles a loop a few times, and keeps no large buffer for the
// sake of a small value.

#include "support/tensors.h"

namespace lt::test {
namespace {

TEST(RepeatedWork, AHeldProductThatIsReadInRowsIsComputedOnce) {
  Random random(1);
  const Tensor x = random_tensor(random, {50, 32});
  const Tensor w = random_tensor(random, {64, 32});
  const std::vector<float> want = relu(linear(x, w)).amax(1).to_vector<float>();
  const Tensor y = relu(linear(x, w));
  const auto read_rows = [&] {
    for (int i = 0; i < 50; ++i) EXPECT_EQ(y[i].amax().item<float>(), want[i]);
  };
  EXPECT_LE(counted(&Metrics::kernel_launches, read_rows), 52);
}

TEST(RepeatedWork, AVastValueThatIsReadAgainIsStillNotStored) {
  const Tensor x = arange(6000).to(f32);
  eval(x);
  const Tensor differences = abs(x.unsqueeze(1) - x);
  const auto read = [&] {
    for (int i = 0; i < 3; ++i) EXPECT_EQ(differences[i].amax().item<float>(), 5999 - i);
  };
  EXPECT_LT(extra_bytes(read), 1 << 20);
}

TEST(RepeatedWork, ALoopThatKeepsItsHistoryCompilesAFewTimes) {
  Tensor x = zeros({1 << 14});
  std::vector<Tensor> history;
  const auto loop = [&] {
    for (int turn = 1; turn <= 60; ++turn) {
      x = abs(x) + 1;
      history.push_back(x);
      EXPECT_EQ(x.sum().item<float>(), turn << 14);
    }
  };
  EXPECT_LT(counted(&Metrics::compiles, loop), 6);
  EXPECT_EQ(history[29][5].item<float>(), 30);
}

TEST(RepeatedWork, ALoopThatShrinksCompilesAFewTimes) {
  std::vector<std::int64_t> primes;
  const auto sieve = [&] {
    for (Tensor left = arange(2, 400); left.size(0) > 0;) {
      primes.push_back(left[0].item<std::int64_t>());
      left = masked_select(left, left % left[0] != 0);
    }
  };
  EXPECT_LT(counted(&Metrics::compiles, sieve), 30);
  EXPECT_EQ(primes.size(), 78);
  EXPECT_EQ(primes.back(), 397);
}

TEST(RepeatedWork, ALineWhoseSizesKeepChangingGetsOnePlanForAll) {
  Random random(2);
  const Tensor w = random_tensor(random, {7, 12});
  const Tensor all = random_tensor(random, {60, 12});
  const std::vector<float> want = softmax(linear(all, w), 1).to_vector<float>();
  const auto serve = [&] {
    for (int turn = 0; turn < 40; ++turn) {
      const std::int64_t rows = between(random, 1, 60);
      const Tensor got = softmax(linear(all.narrow(0, 0, rows), w), 1);
      EXPECT_THAT(got.to_vector<float>(),
                  testing::Pointwise(testing::FloatEq(),
                                     std::vector(want.begin(), want.begin() + (rows * 7))));
    }
  };
  EXPECT_LT(counted(&Metrics::compiles, serve), 10);
}

TEST(RepeatedWork, SizesThatBreakAGuessedPatternGetTheirOwnAnswer) {
  const auto total = [](std::int64_t rows, std::int64_t columns) {
    return (ones({rows, 1}) * arange(columns).to(f32)).t().sum().item<float>();
  };
  for (std::int64_t n = 2; n < 12; ++n) EXPECT_EQ(total(n, 2 * n), n * n * ((2 * n) - 1));
  for (const std::int64_t rows : {7, 1, 0}) EXPECT_EQ(total(rows, 5), rows * 10);
}

TEST(RepeatedWork, SmallPendingCopiesLetGoOfTheirParents) {
  std::vector<Tensor> rows;
  const auto collect = [&] {
    for (int i = 0; i < 60; ++i) {
      const Tensor parent = full({1024, 1024}, i, f32) + arange(1024).to(f32);
      eval(parent);
      rows.push_back(parent[0].clone());
    }
  };
  EXPECT_LT(extra_bytes(collect), 100 << 20);
  for (int i = 0; i < 60; ++i) EXPECT_EQ(rows[i][3].item<float>(), i + 3);
}

TEST(RepeatedWork, AVastValueThatEachTurnMakesAnewIsNotTakenForState) {
  Tensor x = arange(5000).to(f32);
  const auto loop = [&] {
    for (int turn = 0; turn < 3; ++turn) {
      const Tensor differences = x.unsqueeze(1) - x;
      x = x - (abs(differences).mean(1) * 0.01);
      x.sum().item<float>();
    }
  };
  EXPECT_LT(extra_bytes(loop), 1 << 20);
}

TEST(RepeatedWork, AVastValueOfSizesFromDataIsNotStoredUnasked) {
  Tensor differences;
  const auto work = [&] {
    {
      const Tensor x = arange(8 << 20).to(f32);
      eval(x);
      const Tensor few = masked_select(x, x < 6000);
      differences = few.unsqueeze(1) - few;
    }
    const Tensor other = zeros({1 << 20});
    for (int i = 0; i < 30; ++i) eval(other + i);
    EXPECT_EQ(differences.amax({0, 1}).item<float>(), 5999);
  };
  EXPECT_LT(extra_bytes(work), 64 << 20);
}

TEST(RepeatedWork, OneCallKeepsItsBitsHoweverOftenItIsMade) {
  Random random(3);
  const Tensor data = random_tensor(random, {4000});
  const auto total = [&](std::int64_t n) {
    return data.narrow(0, 0, n * n * 20).view({n, n * 20}).t().sum().item<float>();
  };
  for (const std::int64_t n : {5, 6, 7, 8}) total(n);
  const float first = total(11);
  for (int i = 0; i < 150; ++i) ASSERT_EQ(total(11), first);
}

}  // namespace
}  // namespace lt::test
