#include <stop_token>

#include "io/scratch_files.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using test_files::throws;
using testing::Each;
using testing::ElementsAre;

TEST(CallOptions, AGeneratorMakesACallRepeatable) {
  const Function draw =
      compile([](const Tensor& x) { return x + rand({4}) + randn({4}); }, {{f32, {4}}});
  const Tensor x = zeros({4});
  const Generator generator(5);
  const Tensor first = draw({x}, {.generator = generator})[0];
  EXPECT_FALSE(matches(draw({x}, {.generator = generator})[0], first));
  draw({x});
  EXPECT_TRUE(matches(draw({x}, {.generator = Generator(5)})[0], first));
}

TEST(CallOptions, ACallThatIsStoppedBeforeItBeginsWritesNothing) {
  const Function bump = compile([](const Tensor& x) { x[0] += 1; }, {{f32, {2}}});
  const Tensor x = floats({1, 2});
  std::stop_source source;
  bump({x}, {.stop = source.get_token()});
  source.request_stop();
  EXPECT_THAT([&] { bump({x}, {.stop = source.get_token()}); },
              throws(ErrorKind::cancelled, "call_options_test.cpp"));
  EXPECT_THAT(values(x), ElementsAre(2, 2));
}

TEST(CallOptions, ResultsAreComputedInTheCallersMemory) {
  const Function doubled =
      compile([](const Tensor& x) { return x * 2; }, {{f32, {Dim::up_to(1 << 16)}}});
  std::vector<float> memory(1 << 16, -1);
  const Tensor target = from_blob(memory.data(), {memory.size()});
  const Tensor x = floats(std::vector<float>(60'000, 3));
  doubled({x});
  Tensor result;
  EXPECT_LT(extra_bytes([&] { result = doubled({x}, {.results = {target}})[0]; }), 1000);
  EXPECT_EQ(result.span<float>().data(), memory.data());
  EXPECT_EQ(result.numel(), 60'000);
  EXPECT_THAT(std::span(memory).subspan(59'999, 2), ElementsAre(6, -1));

  const Tensor earlier = target[1] + 1;
  doubled({floats({7})}, {.results = {target.slice(0, 1)}});
  EXPECT_THAT(std::span(memory).first(3), ElementsAre(6, 14, 6));
  EXPECT_EQ(earlier.item<float>(), 7);
}

TEST(CallOptions, ResultsThatAreArgumentsOrTwinsAreCopiedThere) {
  const auto body = [](const Tensor& x) {
    const Tensor y = x + 1;
    return std::vector{x, y, y};
  };
  std::vector<float> memory(4);
  const Tensor room = from_blob(memory.data(), {2, 2});
  const auto results =
      compile(body, {{f32, {2}}})({floats({1, 2})}, {.results = {room[0], room[1], {}}});
  EXPECT_THAT(memory, ElementsAre(1, 2, 2, 3));
  room.fill_(0);
  EXPECT_THAT(values(results[2]), ElementsAre(2, 3));
}

TEST(CallOptions, UnsuitableMemoryForAResultIsRefused) {
  const Function copy = compile([](const Tensor& x) { return x + 0; }, {{f32, {2}}});
  std::vector<float> memory(4, 9);
  const Tensor room = from_blob(memory.data(), {4});
  const auto into = [&](const std::vector<Tensor>& results, const Tensor& x = ones({2})) {
    return [=] { copy({x}, {.results = results}); };
  };
  EXPECT_THAT(into({room, room}), throws(ErrorKind::argument, "room for 2"));
  EXPECT_THAT(into({zeros({2})}), throws(ErrorKind::argument, "from_blob"));
  EXPECT_THAT(into({room.slice(0, 0, 4, 2)}), throws(ErrorKind::argument, "row-major"));
  EXPECT_THAT(into({from_blob(memory.data(), {2}, i32)}), throws(ErrorKind::type, "f32"));
  EXPECT_THAT(into({from_blob(std::as_const(memory).data(), {2})}),
              throws(ErrorKind::argument, "read-only"));
  EXPECT_THAT(into({room}, from_blob(memory.data() + 2, {2})),
              throws(ErrorKind::argument, "share memory"));
  EXPECT_THAT(into({room.narrow(0, 0, 1)}), throws(ErrorKind::shape, "f32[2]", "f32[1]"));
  EXPECT_THAT(values(room), Each(9));
}

TEST(Function, ListsItsInputsAndResultsByName) {
  const Dim rows = Dim::up_to(8, "rows");
  const auto body = [](const Tensor& x) { return std::vector{x.sum(1), nonzero(x)}; };
  const Function function =
      compile(body, {{f32, {rows, 2}, "x"}}, {.result_names = {"sums", "places"}});
  EXPECT_EQ(function.inputs().at(0).name, "x");
  EXPECT_EQ(function.results().at(0).shape, Shape{rows});
  EXPECT_EQ(function.results().at(1).name, "places");
  EXPECT_EQ(function.results()[1].dtype, i64);
  EXPECT_EQ(to_string(function.results()[1].shape), "[n<=16, 2]");
  EXPECT_THAT([&] { function({ones({2})}); }, throws(ErrorKind::shape, "argument 0 (x)"));
  // Its results can be the specs of the next function.
  const Function next = compile([](const Tensor& a, const Tensor& b) { return a.sum() + b.sum(); },
                                function.results());
  EXPECT_EQ(next(function({ones({1, 2})}))[0].item<int>(), 3);
  EXPECT_THAT([&] { compile(body, function.inputs(), {.result_names = {"a"}}); },
              throws(ErrorKind::argument, "2 results"));
  EXPECT_THAT([&] { compile(body, function.inputs(), {.result_names = {"a", "a"}}); },
              throws(ErrorKind::argument, "twice"));
}

TEST(Function, KeepsOnlyThePackedFormOfAWeightThatTheCallerHasDropped) {
  Random random(2);
  for (const bool transposed : {false, true}) {
    const Tensor x = random_tensor(random, {3, 300});
    Tensor weight = random_tensor(random, {300, 300});
    const auto body = [&](const Tensor& y) {
      return transposed ? linear(y, weight) : matmul(y, weight);
    };
    const Function function = compile(body, {{f32, x.shape()}});
    const Tensor want = function({x})[0];
    EXPECT_TRUE(matches(want, body(x)));
    EXPECT_LE(counted(&Metrics::live_bytes, [&] { weight = {}; }), -300 * 300 * 4);
    EXPECT_TRUE(matches(function({x})[0], want));
    const Function outer =
        compile([&](const Tensor& y) { return function({y}); }, {{f32, x.shape()}});
    EXPECT_TRUE(matches(outer({x})[0], want));
  }
}

TEST(Function, IsNotChangedByAWriteToItsWeightBeforeOrAfterPacking) {
  const Tensor x = ones({64});
  for (const bool packed : {false, true}) {
    const Tensor weight = tensor(std::vector<float>(4096, 1), {64, 64});
    const Function function =
        compile([&](const Tensor& y) { return linear(y, weight); }, {{f32, {64}}});
    if (packed) function({x});
    weight[0].fill_(2);
    eval(weight);
    EXPECT_THAT(values(function({x})[0]), Each(64));
  }
}

TEST(LazyCode, KeepsAWeightPackedUntilItIsWritten) {
  const Tensor x = ones({64});
  const Tensor weight = tensor(std::vector<float>(4096, 1), {64, 64});
  const auto first = [&] { return linear(x, weight)[0].item<float>(); };
  first();
  EXPECT_GE(counted(&Metrics::live_bytes, first), 4096 * 4);
  EXPECT_EQ(first(), 64);
  weight[0].fill_(2);
  for (int turn = 0; turn < 4; ++turn) EXPECT_EQ(first(), 128);
}

TEST(Function, TheFirstToRunLetsGoOfASharedWeight) {
  Tensor weight = ones({512, 512});
  eval(weight);
  const Tensor x = floats(std::vector<float>(512, 1));
  const auto compiled = [&] {
    return compile([&](const Tensor& v) { return linear(v, weight); }, {{f32, {512}}});
  };
  const Function old = compiled();
  old({x});
  weight[0].fill_(2);
  eval(weight);
  const Function first = compiled();
  const Function second = compiled();
  weight = {};
  EXPECT_LT(counted(&Metrics::live_bytes, [&] { first({x}); }), 512 * 512);
  EXPECT_EQ(second({x})[0][0].item<float>(), 1024);
  EXPECT_EQ(old({x})[0][0].item<float>(), 512);
}

TEST(Function, HoldsSharedHalfWeightsOnceAndAtHalfSize) {
  constexpr std::int64_t kBytes = 512 * 512 * 2;
  const Tensor weight = ones({512, 512}, bf16);
  eval(weight);
  const auto body = [&](const Tensor& x) { return linear(x, weight.to(f32)); };
  const Tensor x = floats(std::vector<float>(512, 1));
  std::vector<Function> functions;
  const auto add = [&] { functions.emplace_back(compile(body, {{f32, {512}}}))({x}); };
  EXPECT_LT(counted(&Metrics::live_bytes, add), kBytes * 5 / 4);  // Its packed form.
  EXPECT_LT(counted(&Metrics::live_bytes, add), kBytes / 4);
  EXPECT_THAT(values(functions[1]({x})[0]), Each(512));
}

}  // namespace
}  // namespace lt::test
