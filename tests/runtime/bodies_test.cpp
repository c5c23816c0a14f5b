// What loops and branches cost, and how they meet the rest of the runtime. Their answers on each
// device are in device/control_flow_test.cpp.

#include <array>
#include <stop_token>
#include <thread>
#include <vector>

#include "io/scratch_files.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using test_files::throws;
using testing::ElementsAre;
using testing::HasSubstr;
using Tensors = std::vector<Tensor>;

class Lstm : public testing::Test {
 protected:
  static constexpr std::int64_t kWidth = 8;

  /// The next hidden state and cell, and the hidden state again as the output.
  Tensors step(const Tensor& hidden, const Tensor& cell, const Tensor& x) const {
    const Tensors gates = chunk(linear(x, input_weight_) + linear(hidden, hidden_weight_), 4, -1);
    const Tensor next_cell = (sigmoid(gates[1]) * cell) + (sigmoid(gates[0]) * tanh(gates[2]));
    const Tensor next_hidden = sigmoid(gates[3]) * tanh(next_cell);
    return {next_hidden, next_cell, next_hidden};
  }

  Function compiled(const Dim& steps) const {
    const auto body = [&](const Tensor& xs) {
      return scan([&](const Tensors& all) { return step(all[0], all[1], all[2]); },
                  {zeros({2, kWidth}), zeros({2, kWidth})}, {xs});
    };
    return compile(body, {{f32, {steps, 2, kWidth}}});
  }

  Tensor inputs(std::int64_t steps) { return random_tensor(random_, {steps, 2, kWidth}); }

 private:
  Random random_{1};
  Tensor input_weight_ = random_tensor(random_, {4 * kWidth, kWidth}) / 4;
  Tensor hidden_weight_ = random_tensor(random_, {4 * kWidth, kWidth}) / 4;
};

TEST_F(Lstm, HasTheSameKernelsForTenStepsAndTenThousand) {
  const auto lines = [&](const Dim& steps) {
    return std::ranges::count(explain(compiled(steps)), '\n');
  };
  EXPECT_EQ(lines(10'000), lines(10));
  EXPECT_THAT(explain(compiled(10)), HasSubstr("Each run of body 1"));
}

TEST_F(Lstm, MatchesAPlainLoop) {
  constexpr std::int64_t kSteps = 10'000;
  const Tensor xs = inputs(kSteps);
  const Tensors got = compiled(kSteps)({xs});

  const Spec row{f32, {2, kWidth}};
  const Function one_step =
      compile([&](const Tensors& all) { return step(all[0], all[1], all[2]); }, {row, row, row});
  Tensors state = {zeros(row.shape), zeros(row.shape)};
  std::vector<float> outputs;
  for (std::int64_t t = 0; t < kSteps; ++t) {
    state = one_step({state[0], state[1], xs[t]});
    for (const float value : state[2].to_vector<float>()) outputs.push_back(value);
  }
  EXPECT_TRUE(matches(got.at(0), state[0]));
  EXPECT_TRUE(matches(got.at(1), state[1]));
  EXPECT_TRUE(matches(got.at(2), floats(outputs).view({kSteps, 2, kWidth})));
}

Tensors repeated(std::int64_t turns, const Tensor& x, const std::function<Tensor(Tensor)>& step) {
  return while_loop([&](const Tensor& i, const Tensor&) { return i < turns; },
                    [&](const Tensor& i, const Tensor& y) { return Tensors{i + 1, step(y)}; },
                    {zeros({}, i32), x});
}

TEST(Loop, EndsOnAStop) {
  const Function forever = compile(
      [](const Tensor& x) {
        return while_loop([](const Tensor& y) { return y == y; },
                          [](const Tensor& y) { return y + 1; }, {x});
      },
      {{i32, {}}});
  std::stop_source source;
  const std::int64_t before = metrics().kernel_launches;
  const std::jthread watcher([&](const std::stop_token& ended) {
    while (metrics().kernel_launches < before + 100 && !ended.stop_requested())
      std::this_thread::yield();
    source.request_stop();
  });
  EXPECT_THAT([&] { forever({zeros({}, i32)}, {.stop = source.get_token()}); },
              throws(ErrorKind::cancelled));
}

TEST(Loop, ChangesItsStateInPlace) {
  constexpr std::int64_t kElements = 1 << 18;
  const Tensor x = zeros({kElements}) + 0;
  eval(x);
  Tensor last;
  const std::int64_t bytes = extra_bytes([&] {
    last = repeated(50, x, [](Tensor y) {
      y[3] += 1;
      return y;
    })[1];
    eval(last);
  });
  EXPECT_LT(bytes, 6 * kElements) << "one copy of the caller's tensor, and none for a turn";
  EXPECT_EQ(last[3].item<float>(), 50);
  EXPECT_EQ(x[3].item<float>(), 0);
}

TEST(Loop, ComputesOnceWhatNoTurnChanges) {
  const Tensor w = floats({1, 0, 0, 1}).view({2, 2});
  const auto launches = [&](std::int64_t turns, bool is_inside) {
    const Tensor outside = matmul(w, w);
    const auto step = [&](const Tensor& y) { return y + (is_inside ? matmul(w, w) : outside); };
    return counted(&Metrics::kernel_launches, [&] { eval(repeated(turns, w, step)); });
  };
  EXPECT_EQ(launches(20, /*is_inside=*/true), launches(20, /*is_inside=*/false));
}

TEST(Loop, StoresNoLargeValueBeforeItsTurns) {
  const Tensor v = floats(std::vector<float>(1024, 1)).view({1024, 1});
  const auto differences = [&](const Tensor& y) { return sum(abs(v - v.transpose(0, 1)) * y); };
  const auto products = [&](const Tensor& y) { return sum(matmul(v, v.transpose(0, 1)) * y); };
  EXPECT_LT(extra_bytes([&] { eval(repeated(2, ones({}), differences)); }), 1 << 20);
  EXPECT_LT(extra_bytes([&] { eval(repeated(0, ones({}), products)); }), 1 << 20);

  const std::int64_t before = metrics().live_bytes;
  const Function clamped =
      compile([](const Tensor& x) { return clamp(x, 0, 6); }, {{f32, {1024, 1024}}});
  EXPECT_EQ(metrics().live_bytes, before);
}

TEST(Loop, LeavesNoPackedCopyOfWhatIsOverwrittenLater) {
  const Tensor one = floats(std::vector<float>(4096, 1)).view({64, 64});
  const Tensor h = one[0].view({1, 64});
  const Tensor w = one * 2;
  const Tensor y = repeated(3, h, [&](const Tensor& x) { return matmul(x, w); })[1];
  w += 1;
  eval(y, w);
  EXPECT_THAT(values(matmul(h, w)), testing::Each(192));
}

TEST(Loop, CountsStateThatNobodyReadsInMaxBytes) {
  const auto body = [](const Tensor& x) {
    return repeated(3, x, [](const Tensor& y) { return flip(y, 0) + 1; })[0];
  };
  const Function count = compile(body, {{f32, {1 << 18}}});
  const Tensor x = floats(std::vector<float>(1 << 18));
  EXPECT_LE(extra_bytes([&] { count({x}); }), count.max_bytes() + 4096);
}

TEST(Loop, ThatAFunctionCapturesRunsOnce) {
  const Tensor grown =
      repeated(5, ones({1}), [](const Tensor& y) { return cat({y, ones({1})}); })[1];
  const Function add = compile([&](const Tensor& x) { return x + sum(grown); }, {{f32, {1}}});
  const Tensor x = floats({1});
  Tensor result;
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { result = add({x})[0]; }), 1);
  EXPECT_THAT(values(result), ElementsAre(7));
}

TEST(Loop, InLazyCodeIsCompiledOnceForAnyScalars) {
  const auto total = [](std::int64_t turns, double amount) {
    return values(repeated(turns, floats({0}), [&](const Tensor& y) { return y + amount; })[1]);
  };
  EXPECT_THAT(total(2, 1.5), ElementsAre(3));
  EXPECT_EQ(counted(&Metrics::compiles, [&] { EXPECT_THAT(total(5, 4), ElementsAre(20)); }), 0);
}

TEST(Body, HasReadExternalMemoryWhenItsOperatorReturns) {
  std::array<float, 2> memory = {1, 2};
  const Tensor borrowed = from_blob(memory.data(), {2});
  const Tensor last = repeated(2, borrowed, [&](const Tensor& y) { return y + borrowed; })[1];
  memory = {0, 0};
  EXPECT_THAT(values(last), ElementsAre(3, 6));
}

TEST(Body, InlinesAFunctionAndIsInlinedWithOne) {
  const Function twice = compile([](const Tensor& x) { return x * 2; }, {{f32, {Dim::any()}}});
  const Function eight_times = compile(
      [&](const Tensor& x) {
        return repeated(3, x, [&](const Tensor& y) { return twice({y})[0]; })[1];
      },
      {{f32, {Dim::any()}}});
  const Function outer = compile([&](const Tensor& x) { return eight_times({cat({x, x})})[0] + 1; },
                                 {{f32, {Dim::up_to(4)}}});
  EXPECT_THAT(values(outer({floats({1, 2})}).at(0)), ElementsAre(9, 17, 9, 17));
}

TEST(Body, MustNotWriteToOrLeakItsTensors) {
  Tensor outside = floats({1});
  const auto writes = [&](const Tensor& y) {
    outside += y;
    return y;
  };
  EXPECT_THAT([&] { repeated(1, floats({1}), writes); }, throws(ErrorKind::trace));
  EXPECT_THAT(values(outside), ElementsAre(1));

  Tensor leaked;
  repeated(1, outside, [&](const Tensor& y) { return leaked = y + 1; });
  EXPECT_THAT([&] { values(leaked); }, throws(ErrorKind::trace));
  EXPECT_THAT([&] { repeated(1, outside, [](const Tensor& y) { return y + y.item<float>(); }); },
              throws(ErrorKind::trace));
}

TEST(Body, ThatDoesNotFitItsOperatorIsAnErrorAtTheCall) {
  const Tensor x = floats({1, 2});
  const Tensor yes = ones({}, boolean);
  const auto same = [&] { return x.clone(); };
  EXPECT_THAT([&] { cond(x, same, same); }, throws(ErrorKind::shape, "cond", "one element"));
  EXPECT_THAT([&] { cond(yes, same, [&] { return x.to(i32); }); },
              throws(ErrorKind::type, "cond", "f32[2] and i32[2]", "bodies_test.cpp"));
  EXPECT_THAT([&] { cond(yes, same, [&] { return Tensors{x, x}; }); },
              throws(ErrorKind::argument, "cond", "1 and 2"));
  EXPECT_THAT([&] { repeated(1, x, [](const Tensor& y) { return sum(y); }); },
              throws(ErrorKind::shape, "while_loop", "f32[2] and f32[]"));

  const auto identity = [](const Tensors& all) { return all; };
  EXPECT_THAT([&] { scan(identity, {}, {x, floats({1})}); },
              throws(ErrorKind::shape, "scan", "one length"));
  const auto ragged = [](const Tensor& row) { return Tensors{index(row, {row > 1})}; };
  EXPECT_THAT([&] { scan(ragged, {}, {x.view({1, 2})}); },
              throws(ErrorKind::shape, "scan", "same shape in each turn"));
}

TEST(Draws, InABranchWithoutResultsCount) {
  const Generator generator(3);
  const Generator plain(3);
  cond(ones({}, boolean), [&] { rand({3}, f32, generator); }, [] {});
  rand({3}, f32, plain);
  EXPECT_TRUE(matches(rand({2}, f32, generator), rand({2}, f32, plain)));
}

TEST(Draws, AfterACountFromDataAreThoseOfFixedSizes) {
  const Generator generator(3);
  const auto body = [&](const Tensor& x) {
    return cat({rand(index(x, {x > 0}).shape(), f32, generator), rand({2}, f32, generator)});
  };
  const Function draw = compile(body, {{f32, {Dim::any()}}});
  const Generator plain(3);
  for (int call = 0; call < 2; ++call) {
    const Tensor first = rand({2}, f32, plain);
    EXPECT_TRUE(matches(draw({floats({1, -1, 1})}).at(0), cat({first, rand({2}, f32, plain)})));
  }
}

}  // namespace
}  // namespace lt::test
