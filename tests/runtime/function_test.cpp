#include <thread>

#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Function, OneCompileServesEverySizeFromZeroToTheBound) {
  Random random(1);
  const Tensor w = random_tensor(random, {5, 8});
  const auto body = [&](const Tensor& x) {
    const Tensor attended = scaled_dot_product_attention(x, x, x);
    return std::vector{softmax(linear(attended, w), 0), sum(x.slice(0, 1, -1), 0),
                       matmul(x.transpose(0, 1), x), arange(0, x.dim(0)) * x.dim(0)};
  };
  std::vector<Tensor> inputs;
  for (const int rows : {0, 1, 2, 39, 40}) inputs.push_back(random_tensor(random, {rows, 8}));
  std::vector<std::vector<Tensor>> results;
  const auto compile_and_call = [&] {
    const Function f = compile(body, {{f32, {Dim::up_to(40), 8}}});
    for (const Tensor& x : inputs) results.push_back(f({x}));
  };
  EXPECT_EQ(counted(&Metrics::compiles, compile_and_call), 1);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::vector<Tensor> want = body(inputs[i]);
    for (std::size_t r = 0; r < want.size(); ++r)
      EXPECT_TRUE(matches(results[i][r], want[r], 1e-5)) << i << ' ' << r;
  }
}

TEST(Function, AnEmptyRowTouchesNoMemoryAndChecksNothing) {
  const Dim n = Dim::up_to(8);
  const Function centred = compile([](const Tensor& x) { return sum(x - x.slice(0, 0, 1), 0) + 1; },
                                   {{f32, {n, 1 << 22}}});
  EXPECT_EQ(amin(centred({zeros({0, 1 << 22})})[0]).item<float>(), 1);
  const Function divided = compile([](const Tensor& x, const Tensor& y) { return sum(y % x, 0); },
                                   {{i64, {Dim::up_to(1), 2}}, {i64, {n, 2}}});
  EXPECT_THAT(values(divided({zeros({0, 2}, i64), zeros({0, 2}, i64)})[0]), ElementsAre(0, 0));
  EXPECT_THAT(values(divided({longs({3, 4}).view({1, 2}), full({2, 2}, 5)})[0]), ElementsAre(4, 2));
}

TEST(Function, SlicesOfSlicesKeepSimpleSizes) {
  const auto differences = [](Tensor x) {
    for (int i = 0; i < 12; ++i) x = x.slice(0, 1) - x.slice(0, 0, -1, 1);
    EXPECT_LT(to_string(x.dim(0)).size(), 200U);
    return x.slice(0, 0, {}, INT64_MAX);
  };
  const Function f = compile(differences, {{i64, {Dim::up_to(100)}}});
  EXPECT_THAT(values(f({(arange(0, 14) == 11) * 1})[0]), ElementsAre(-12));
  EXPECT_THAT(values(f({arange(0, 5)})[0]), ElementsAre());
}

TEST(Function, SizesThatCannotWorkThrowWhenItRuns) {
  const Tensor w = zeros({10});
  const auto call = [](const std::function<Tensor(const Tensor&)>& body, int most) {
    return [=] { compile(body, {{f32, {Dim::up_to(most)}}})({zeros({0})}); };
  };
  EXPECT_THAT(
      error_from(ErrorKind::index,
                 call([&](const Tensor& x) { return w.narrow(0, 0, x.dim(0))[20] + 1; }, 100)),
      HasSubstr("select: "));
  EXPECT_THAT(
      error_from(ErrorKind::value, call([](const Tensor& x) { return x + 5 % x.dim(0); }, 1)),
      HasSubstr("must not be 0"));
}

TEST(Function, ASizeMayComeFromData) {
  const auto kept = [](const Tensor& x) {
    const Tensor positive = index(x, {x > 0});
    return std::vector{positive + rand(positive.shape()) * 0, amax(positive),
                       one_hot(positive.to(i64), -1, 5).sum(0)};
  };
  const Function inner = compile(kept, {{f32, {Dim::up_to(6)}}});
  const Function outer = compile([&](const Tensor& x) { return inner({x}); }, {{f32, {4}}});
  for (const Function& f : {inner, outer}) {
    std::vector<Tensor> results;
    EXPECT_EQ(counted(&Metrics::compiles, [&] { results = f({floats({3, -1, 1, 3})}); }), 0);
    EXPECT_THAT(values(results[0]), ElementsAre(3, 1, 3));
    EXPECT_THAT(values(results[2]), ElementsAre(0, 1, 0, 2));
    EXPECT_THAT(values(f({floats({0, 0, 1, 0})})[2]), ElementsAre(0, 1));
    EXPECT_THAT(error_from(ErrorKind::shape, [&] { f({floats({0, 0, 0, 0})}); }),
                HasSubstr("amax: "));
    EXPECT_THAT(error_from(ErrorKind::bound, [&] { f({floats({0, 0, 5, 0})}); }),
                HasSubstr("one_hot: a size that comes from data must be from 1 to 5, but got 6"));
  }
  EXPECT_THAT(error_from(ErrorKind::trace,
                         [] { compile([](const Tensor& x) { return one_hot(x); }, {{i64, {2}}}); }),
              HasSubstr("a bound"));
}

TEST(Function, UnrelatedSymbolsBroadcastOrThrowAtRunTime) {
  const Function f = compile([](const Tensor& x, const Tensor& y) { return x + y; },
                             {{f32, {Dim::up_to(9, "n")}}, {f32, {Dim::up_to(9, "m")}}});
  EXPECT_THAT(values(f({floats({1, 2}), floats({10, 20})})[0]), ElementsAre(11, 22));
  EXPECT_THAT(values(f({floats({1}), floats({10, 20})})[0]), ElementsAre(11, 21));
  EXPECT_THAT(values(f({floats({}), floats({10})})[0]), ElementsAre());
  EXPECT_THAT(
      error_from(ErrorKind::shape, [&] { f({floats({1, 2}), floats({1, 2, 3})}); }),
      AllOf(HasSubstr("add: the sizes must match or be 1"), HasSubstr("function_test.cpp:")));
}

TEST(Function, WrongArgumentsSayWhatAndWhere) {
  const Dim n = Dim::between(1, 4, "n");
  const Function f = compile([](const Tensor& x, const Tensor& y) { return x + y.slice(0, 1); },
                             {{f32, {n}}, {f32, {n + 1}}});
  const std::string line = "(function_test.cpp:" + std::to_string(__LINE__ + 1) + ")";
  const auto call = [&](const std::vector<Tensor>& arguments) { return [&] { f(arguments); }; };
  EXPECT_EQ(error_from(ErrorKind::bound, call({zeros({5}), zeros({6})})),
            "Function: argument 0 must be f32[n<=4] with n from 1 to 4, but got f32[5] " + line);
  EXPECT_THAT(error_from(ErrorKind::shape, call({zeros({2}), zeros({2})})),
              HasSubstr("with n + 1 = 3, but got f32[2]"));
  EXPECT_THAT(error_from(ErrorKind::shape, call({zeros({2, 1}), zeros({3})})),
              HasSubstr("got f32[2, 1]"));
  EXPECT_THAT(error_from(ErrorKind::type, call({zeros({2}, i64), zeros({3})})),
              HasSubstr("got i64[2]"));
  EXPECT_THAT(error_from(ErrorKind::argument, call({zeros({2})})), HasSubstr("takes 2 arguments"));
  EXPECT_THAT(values(f({floats({1}), floats({2, 3})})[0]), ElementsAre(4));
}

TEST(Function, CapturedTensorsAreFrozenAndWorkOnThemIsDoneOnce) {
  const Tensor w = floats({1, 2, 3, 4}).reshape({2, 2});
  const Function f = compile(
      [&](const Tensor& x) { return matmul(x, matmul(w, w)) + matmul(x, w); }, {{f32, {2}}});
  w[0].fill_(0);
  eval(w);
  const Tensor x = floats({1, 0});
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { f({x}); }), 2);
  EXPECT_THAT(values(f({x})[0]), ElementsAre(8, 12));
}

TEST(Function, FunctionsSharePackedWeightsUntilTheyAreOverwritten) {
  Random random(1);
  const Tensor w = random_tensor(random, {512, 512});
  const Tensor x = random_tensor(random, {1, 512});
  const auto make = [&] {
    return compile([&](const Tensor& v) { return linear(v, w); }, {{f32, {1, 512}}});
  };
  make()({x});
  {
    Function second;
    EXPECT_LT(counted(&Metrics::live_bytes, [&] { (second = make())({x}); }), 1 << 16);
  }
  w[3].fill_(0);
  EXPECT_EQ(make()({x})[0][0][3].item<float>(), 0);
}

TEST(Function, AWriteToAnArgumentReachesTheCaller) {
  const Function f = compile([](const Tensor& cache, const Tensor& row) { cache[1] += row; },
                             {{f32, {2, 2}}, {f32, {2}}});
  const Tensor cache = floats({1, 2, 3, 4}).reshape({2, 2});
  const Tensor before = cache * 1;
  f({cache, floats({10, 20})});
  f({cache, floats({10, 20})});
  EXPECT_THAT(values(cache), ElementsAre(1, 2, 23, 44));
  EXPECT_THAT(values(before), ElementsAre(1, 2, 3, 4));
  f({cache.transpose(0, 1), floats({100, 200})});
  EXPECT_THAT(values(cache), ElementsAre(1, 102, 23, 244));
  EXPECT_THAT(error_from(ErrorKind::argument, [&] { f({cache, cache[0]}); }),
              HasSubstr("share storage"));
}

TEST(Function, TakesAnyViewAndItsResultsAliasNothing) {
  const Function f =
      compile([](const Tensor& x) { return std::vector{x, x.view({2, 1})}; }, {{f32, {2}}});
  const Tensor table = floats({1, 2, 3, 4}).reshape({2, 2});
  EXPECT_THAT(values(f({table.select(1, 1)})[0]), ElementsAre(2, 4));
  const std::vector<Tensor> results = f({table[1]});
  results[0][0].fill_(9);
  EXPECT_THAT(values(results[0]), ElementsAre(9, 4));
  EXPECT_THAT(values(results[1]), ElementsAre(3, 4));
  EXPECT_THAT(values(table), ElementsAre(1, 2, 3, 4));
}

TEST(Function, IsInlinedIntoAnotherTrace) {
  const Tensor bias = floats({1});
  const Function inner =
      compile([&](const Tensor& x) { return x.mul_(2) + bias; }, {{f32, {Dim::up_to(3)}}});
  const auto body = [&](const Tensor& x) {
    const Tensor copy = x.clone();
    const Tensor result = inner({copy})[0];
    return result + copy;
  };
  const Function outer = compile(body, {{f32, {Dim::up_to(9)}}});
  const Tensor x = floats({1, 2});
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { outer({x}); }), 1);
  EXPECT_THAT(values(outer({x})[0]), ElementsAre(5, 9));
  EXPECT_THAT(error_from(ErrorKind::bound, [&] { outer({zeros({4})}); }), HasSubstr("got 4 and 3"));
}

TEST(Function, TracingRefusesToFreezeAGuess) {
  const Tensor captured = floats({1});
  const Dim stranger = Dim::up_to(5, "stranger");
  Tensor leaked;
  const auto refusal = [](const std::function<Tensor(const Tensor&)>& body) {
    return error_from(ErrorKind::trace, [&] { compile(body, {{f32, {Dim::up_to(3, "n")}}}); });
  };
  EXPECT_THAT(refusal([](const Tensor& x) { return x * x.size(0); }),
              HasSubstr("size: n<=3 has no number"));
  EXPECT_THAT(refusal([](const Tensor& x) { return x * sum(x).item<float>(); }),
              HasSubstr("item: "));
  EXPECT_THAT(refusal([](const Tensor& x) { return x.squeeze(); }), HasSubstr("rank would depend"));
  EXPECT_THAT(refusal([](const Tensor& x) { return x.split(2)[0]; }), HasSubstr("number of parts"));
  EXPECT_THAT(refusal([&](const Tensor& x) { return captured.add_(sum(leaked = x)); }),
              HasSubstr("captures"));
  EXPECT_THAT(refusal([&](const Tensor& /*x*/) { return ones({stranger}); }),
              HasSubstr("the size stranger cannot"));
  EXPECT_THAT(error_from(ErrorKind::trace, [&] { leaked + 1; }), HasSubstr("cannot leave"));
  EXPECT_THAT(error_from(ErrorKind::trace, [&] { zeros({stranger}); }),
              HasSubstr("only inside lt::compile"));
  EXPECT_THAT(values(captured + 1), ElementsAre(2));
}

TEST(Function, ARowHasTheSameBitsAloneOrInABatchOnAnyThread) {
  Random random(2);
  const Tensor w = random_tensor(random, {150, 700});
  const Tensor batch = random_tensor(random, {67, 700});
  const Function f =
      compile([&](const Tensor& x) { return gelu(linear(x, w)); }, {{f32, {Dim::up_to(67), 700}}});
  const Tensor together = f({batch})[0];
  EXPECT_TRUE(matches(gelu(linear(batch, w)), together));
  std::vector<Tensor> alone(67);
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int first = 0; first < 4; ++first) {
      threads.emplace_back([&, first] {
        for (int i = first; i < 67; i += 4) alone[i] = f({batch.narrow(0, i, 1)})[0];
      });
    }
  }
  for (int i = 0; i < 67; ++i) EXPECT_TRUE(matches(alone[i][0], together[i])) << i;
}

}  // namespace
}  // namespace lt::test
