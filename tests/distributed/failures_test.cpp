#include "distributed/ranks.h"

namespace lt::test {
namespace {

using testing::HasSubstr;

class Failures : public Ranks {
 protected:
  /// The ranks must still be in step.
  void TearDown() override { EXPECT_EQ(all_reduce(full({}, 1), world).item<int>(), size); }

  /// Out of range on the last rank.
  Tensor position() const { return longs({rank == last ? 9 : 0}); }
  std::string blamed(const std::string& problem) const {
    return rank == last ? problem : "rank " + std::to_string(last) + " has failed: ";
  }
};

TEST_F(Failures, RanksThatDifferAllThrow) {
  const bool odd = rank == last;
  const auto expect = [&](const std::string& words, const std::function<void()>& action) {
    if (size == 1) return action();
    EXPECT_THAT(error_from(ErrorKind::shape, action), HasSubstr(words));
  };
  expect("rank 0 has all_reduce of f32[3, 2] and rank " + std::to_string(last) +
             " has all_reduce of f32[2, 3]",
         [&] { all_reduce(odd ? ones({2, 3}) : ones({3, 2}), world); });
  expect("must agree", [&] { all_reduce(ones({2}, odd ? f16 : f32), world); });
  expect("must agree", [&] { all_reduce(ones({2}), world, odd ? ReduceOp::mean : ReduceOp::sum); });
  expect("must agree",
         [&] { all_reduce(Tensors{ones({odd ? 1 : 2}), ones({odd ? 2 : 1})}, world); });
  expect("must agree", [&] { all_reduce(Tensors(odd ? 0 : 1, ones({2})), world); });
  expect("rows of f32[2]", [&] { all_gather(ones({1, odd ? 2 : 3}), world); });
  expect("from rank 0", [&] { broadcast(ones({2}), rank, world); });
  expect("broadcast", [&] { odd ? broadcast(ones({2}), 0, world) : all_reduce(ones({2}), world); });
  expect("must be a symbol", [&] {
    const Tensor x = ones({rank + 1});
    compile([&](const Tensor& y) { return all_gather(y, world); }, specs_of({x}))({x});
  });
}

TEST_F(Failures, AnErrorInLazyCodeReachesAll) {
  EXPECT_THAT(
      error_from(ErrorKind::index, [&] { eval(all_reduce(ones({2}).index({position()}), world)); }),
      HasSubstr(blamed("an index must be")));
  EXPECT_THAT(
      error_from(ErrorKind::argument, [&] { broadcast(ones({2}), rank == last ? -1 : 0, world); }),
      HasSubstr(blamed("the root must be")));
}

TEST_F(Failures, AStepThatFailsOnOneRankChangesNothingOnAny) {
  const Function step = compile(
      [&](const Tensor& weights, const Tensor& where) {
        const Tensor first = all_reduce(weights, world);
        weights += all_reduce(first + weights.index({where}), world);
      },
      {{f32, {5}}, {i64, {1}}});
  const Tensor weights = ones({5});
  EXPECT_THAT(error_from(ErrorKind::index, [&] { step({weights, position()}); }),
              HasSubstr(blamed("an index must be")));
  error_from(ErrorKind::shape, [&] { step({weights, rank == last ? longs({0, 0}) : longs({0})}); });
  EXPECT_TRUE(matches(weights, ones({5})));
  step({weights, longs({0})});
  EXPECT_TRUE(matches(weights, full({5}, 1.0 + (size * (size + 1)))));
}

TEST_F(Failures, AnErrorAfterTheLastCollectiveReachesAllBeforeAnyWrites) {
  const Function f =
      compile([&](const Tensor& weights,
                  const Tensor& where) { weights += all_reduce(ones({2}), world).index({where}); },
              {{f32, {100'000}}, {i64, {1}}});
  const Tensor weights = ones({100'000});
  eval(weights);
  EXPECT_THAT(error_from(ErrorKind::index, [&] { f({weights, position()}); }),
              HasSubstr(blamed("an index must be")));
  std::stop_source stop;
  if (rank == last) stop.request_stop();
  error_from(ErrorKind::cancelled, [&] { f({weights, longs({0})}, {.stop = stop.get_token()}); });
  EXPECT_TRUE(matches(weights, ones({100'000})));
}

TEST_F(Failures, AnErrorReachesAllThoughNoCollectiveHasRun) {
  const Function f = compile(
      [&](const Tensor& shares, const Tensor& where) {
        return cond(
            shares, [&](const Tensor& x) { return all_reduce(x, world); },
            [](const Tensor& x) { return x; }, {ones({1}).index({where})});
      },
      {{boolean, {}}, {i64, {1}}});
  error_from(ErrorKind::index, [&] { f({zeros({}, boolean), position()}); });
  if (size == 1) return;
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { f({full({}, rank == last), longs({0})}); }),
              HasSubstr("no further collective"));
}

TEST_F(Failures, AnErrorOfAFunctionInsideAGradientReachesAll) {
  const Function f = compile([&](const Tensor& x) { return all_reduce(x, world); }, {{f32, {2}}});
  error_from(ErrorKind::shape, [&] {
    value_and_grad([&](const Tensor& x) { return f({x})[0].sum(); },
                   {ones({rank == last ? 3 : 2})});
  });
}

TEST_F(Failures, AnErrorInALoopReachesAll) {
  const auto body = [&](const Tensors& state, const Tensors& slices) {
    return ScanResult{{all_reduce(state[0].index({slices[0]}), world)}, {}};
  };
  error_from(ErrorKind::index, [&] {
    eval(scan(body, {ones({1})}, {stack({longs({0}), position(), longs({0})})}).state);
  });
}

}  // namespace
}  // namespace lt::test
