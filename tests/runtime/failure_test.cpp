// A failed evaluation or call loses nothing.

#include "io/scratch_files.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using test_files::throws;
using testing::Each;
using testing::ElementsAre;

constexpr std::int64_t kMiB = 1 << 20;

Tensor ready(const Tensor& x) {
  eval(x);
  return x;
}

Tensor bad_lookup() { return index_select(floats({5, 6}), 0, longs({0, 9})); }

class FailedEvaluation : public testing::Test {
 protected:
  void TearDown() override { set_memory_limit({}); }
};

TEST_F(FailedEvaluation, LeavesValidWritesPendingWhateverFailsAfterThem) {
  const std::vector<std::function<Tensor(const Tensor&)>> failures = {
      [](const Tensor& x) { return index_select(x, 0, longs({100})); },
      [](const Tensor& x) { return linalg::cholesky(-x.narrow(0, 0, 4)); },
      [](const Tensor& x) { return div(x.to(i64), (x * 0).to(i64), Rounding::trunc); },
      [](const Tensor& x) { return bincount(x.flatten().to(i64), {}, 0, 2); },
      [](const Tensor& x) { return x.sum() + zeros({kMiB, kMiB}); }};
  for (const auto& failing : failures) {
    const Tensor store = ready(ones({100, 4}));
    store[3] += 1;
    store.select(1, 2).narrow(0, 2, 3) *= 10;
    store.scatter_add_(0, longs({4, 4}).view({2, 1}), ones({2, 1}));
    set_memory_limit(metrics().live_bytes + kMiB);
    EXPECT_THROW(eval(failing(store)), Error);
    EXPECT_THAT(values(store.narrow(0, 2, 3)), ElementsAre(1, 1, 10, 1, 2, 2, 20, 2, 3, 1, 10, 1));
  }
}

TEST_F(FailedEvaluation, UndoesALongSeriesOfLargeWritesInBoundedMemory) {
  const Tensor store = ready(zeros({kMiB}));
  for (int i = 0; i < 20; ++i) store.slice(0, 1) += 1;
  const auto fail = [&] { EXPECT_THROW(eval(index_select(store, 0, longs({-1}))), Error); };
  EXPECT_LT(extra_bytes(fail), 9 * kMiB);
  EXPECT_THAT(values(store.narrow(0, 0, 2)), ElementsAre(0, 20));
  EXPECT_EQ(store.amax().item<int>(), 20);
}

TEST_F(FailedEvaluation, ALargeWriteThatNothingFollowsNeedsNoUndoLog) {
  const Tensor store = ready(zeros({4 * kMiB}));
  const Function bump = compile([](const Tensor& x) { x.slice(0, 1) += 1; }, {{f32, {4 * kMiB}}});
  set_memory_limit(metrics().live_bytes);
  store.slice(0, 1) += 1;
  store.slice(0, 2) *= 3;
  eval(store);
  bump({store});
  set_memory_limit({});
  EXPECT_THAT(values(store.narrow(0, 0, 3)), ElementsAre(0, 2, 4));
}

TEST_F(FailedEvaluation, AWriteThatCannotFitTheLimitWaitsOnceAndIsThenDropped) {
  for (const bool raised : {true, false}) {
    const Tensor store = ready(ones({3}));
    set_memory_limit(metrics().live_bytes + kMiB);
    store[0].fill_(2);
    store[1].copy_(cumsum(ones({kMiB + metrics().live_bytes}), 0)[6]);
    EXPECT_THAT([&] { eval(store); }, throws(ErrorKind::memory));
    if (raised) {
      set_memory_limit({});
    } else {
      EXPECT_THAT([&] { eval(store); }, throws(ErrorKind::memory));
    }
    EXPECT_THAT(values(store), ElementsAre(2, raised ? 7 : 1, 1));
  }
}

TEST(RefusedWrite, IsReportedOnceAndLeavesTheOldElements) {
  const std::vector<std::function<void(const Tensor&)>> writes = {
      [](const Tensor& x) { x.index_copy_(0, longs({0, 4}), floats({7, 7})); },
      [](const Tensor& x) { x.index_put_({longs({1, -5})}, 7); },
      [](const Tensor& x) { x.scatter_add_(0, longs({4}), floats({7})); },
      [](const Tensor& x) { x.slice(0, 1, 3).copy_(bad_lookup()); },
      [](const Tensor& x) { x.view({2, 2}).copy_(bad_lookup()); },
      [](const Tensor& x) { x.view({2, 2}).mul_(linalg::inv(zeros({2, 2}))); },
      [](const Tensor& x) { x.add_(remainder(longs({1}), longs({0}))); },
      [](const Tensor& x) { x[1].copy_(cumsum(ones({kMiB * kMiB * 1024}), 0)[5]); },
      [](const Tensor& x) { x.narrow(0, 0, Dim::from(longs({9}), 4)).fill_(7); }};
  for (std::size_t i = 0; i < writes.size(); ++i) {
    for (const bool evaluated : {false, true}) {
      SCOPED_TRACE(testing::Message() << "write " << i << ", evaluated " << evaluated);
      const Tensor x = floats({0, 2, 3, 4});
      x[0] += 1;
      if (evaluated) eval(x);
      writes[i](x);
      const Tensor doubled = x * 2;
      x[3] += 10;
      EXPECT_THROW(eval(x), Error);
      EXPECT_THAT(values(x), ElementsAre(1, 2, 3, 14));
      EXPECT_THAT(values(doubled), ElementsAre(2, 4, 6, 8));
    }
  }
}

TEST(RefusedWrite, TakesNoOtherWriteWithIt) {
  const Tensor x = floats({1, 2});
  const Tensor copy = floats({0, 0});
  const Tensor other = floats({3, 4});
  x.copy_(bad_lookup());
  copy.copy_(x + 1);
  other.index_put_({longs({2})}, 9);
  other.index_put_({longs({1})}, 9);
  for (int refused = 0; refused < 2; ++refused)
    EXPECT_THAT([&] { eval(x, copy, other); }, throws(ErrorKind::index));
  EXPECT_THAT(values(cat({x, copy, other})), ElementsAre(1, 2, 2, 3, 3, 9));
}

TEST(RefusedWrite, CostsTheNextWriteNoCopy) {
  const Tensor table = ready(zeros({kMiB}));
  table.index_put_({longs({kMiB})}, 1);
  EXPECT_THROW(eval(table), Error);
  table[5] += 1;
  EXPECT_LT(extra_bytes([&] { eval(table); }), kMiB);
  EXPECT_EQ(table.sum().item<int>(), 1);
}

TEST(RefusedWrite, InsideAnOperatorFailsItsResultEveryTime) {
  const Tensor x = floats({1, 2});
  for (const Tensor& result :
       {index_add(x, 0, longs({2}), floats({1})), scatter(x, 0, longs({2}), 1),
        dynamic_update_slice(x, 0, longs({2})[0], floats({1})), cat({x, x, x, x, x, bad_lookup()}),
        bad_lookup().add_(1)}) {
    for (int attempt = 0; attempt < 3; ++attempt)
      EXPECT_THAT([&] { eval(result); }, throws(ErrorKind::index));
  }
  EXPECT_THAT(values(x), ElementsAre(1, 2));
}

TEST(WholeWrites, ThatCouldBeRefusedStillFuse) {
  const Tensor table = floats(std::vector<float>(1024, 1)).view({1, 1024});
  const Tensor x = embedding(table, longs({0}));
  for (int i = 0; i < 5; ++i) x += 1;
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { eval(x); }), 1);
  EXPECT_THAT(values(x), Each(6));
}

TEST(PendingWork, PinsBoundedMemoryWhateverLiesBetweenItAndItsBuffers) {
  std::vector<float> frame(kMiB, 1);
  const Tensor first = longs({0});
  const std::vector<std::function<void(const Tensor&)>> turns = {
      [&](const Tensor& x) { x += (tensor(frame) * 2)[0]; },
      [&](const Tensor& x) { x += from_blob(frame.data(), {kMiB}).to(f64)[0]; },
      [&](const Tensor& x) { x.copy_(index_select(tensor(frame), 0, first)); }};
  for (const auto& turn : turns) {
    const Tensor x = zeros({1});
    const auto loop = [&] {
      for (int i = 0; i < 60; ++i) turn(x);
    };
    EXPECT_LT(extra_bytes(loop), 100 * kMiB);
    EXPECT_GE(x.item<int>(), 1);
  }
}

class FailedCall : public testing::TestWithParam<std::int64_t> {};

TEST_P(FailedCall, LeavesItsArgumentsAndTheRoomForItsResultsAsTheyWere) {
  const std::int64_t n = GetParam();
  const auto body = [](const Tensor& part, const Tensor& whole, const Tensor& i) {
    part.slice(0, 1) += 1;
    part.index_put_({i * 0}, 5);
    whole *= 2;
    return std::vector{part + whole, index_select(part, 0, i)};
  };
  const Function function = compile(body, {{f32, {n}}, {f32, {n}}, {i64, {1}}});
  for (const bool external : {false, true}) {
    for (const std::int64_t step : {1, 2}) {
      const Tensor part = ready(ones({n * step})).slice(0, 0, {}, step);
      const Tensor whole = ready(ones({n}));
      if (external) share(part), share(whole);
      std::vector<float> answer(n, 8);
      const CallOptions options{.results = {from_blob(answer.data(), {n}), {}}};
      EXPECT_THAT([&] { function({part, whole, longs({n})}, options); }, throws(ErrorKind::index));
      EXPECT_TRUE(matches(part, ones({n})));
      EXPECT_TRUE(matches(whole, ones({n})));
      EXPECT_TRUE(matches(options.results[0], full({n}, 8.0)));
      function({part, whole, longs({1})}, options);
      EXPECT_THAT(values(part.narrow(0, 0, 2)), ElementsAre(5, 2));
      EXPECT_THAT(std::span(answer).first(2), ElementsAre(7, 4));
    }
  }
}

TEST_P(FailedCall, UndoesItsWritesIfAResultDoesNotFit) {
  const std::int64_t n = GetParam();
  const auto body = [](const Tensor& x) {
    const Tensor first = x.narrow(0, 0, 2) * 2;
    x.slice(0, 1) += 1;
    return first;
  };
  const Tensor x = ready(ones({n}));
  float room = 8;
  EXPECT_THAT([&] { compile(body, {{f32, {n}}})({x}, {.results = {from_blob(&room, {1})}}); },
              throws(ErrorKind::shape, "does not fit"));
  EXPECT_TRUE(matches(x, ones({n})));
}

INSTANTIATE_TEST_SUITE_P(SmallOrLarge, FailedCall, testing::Values(3, 100'000));

}  // namespace
}  // namespace lt::test
