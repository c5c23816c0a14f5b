#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Function stack_of(int layers, bool named) {
  const Tensor weight = ones({16, 16});
  const auto body = [&](Tensor x) {
    x = sin(x);
    for (int i = 0; i < layers; ++i) {
      const auto scope = named ? std::make_optional<Scope>("block", i) : std::nullopt;
      x = softmax(linear(gelu(linear(x, weight)), weight), -1);
    }
    return x;
  };
  return compile(body, {{f32, {Dim::up_to(100, "rows"), 16}}});
}

TEST(Explain, GivesALineForEachKernelAndComputesNothing) {
  const Tensor x = tensor(std::vector<float>(2000), {20, 100});
  const int line = __LINE__;
  const Tensor scores = relu(matmul(x, x.transpose(0, 1)));
  const Tensor y = softmax(scores, -1);
  std::string text;
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { text = explain(y); }), 0);
  // 8,000 bytes in and 1,600 out, and then 1,600 each way.
  EXPECT_THAT(text, AllOf(StartsWith("2 kernels move 12.8 kB\n"),
                          ContainsRegex("matmul +f32\\[20, 20\\] +9.60 kB +explain_test.cpp:" +
                                        std::to_string(line + 1) + " +softmax needs whole rows\n"),
                          ContainsRegex("relu, softmax .* 3.20 kB .*," + std::to_string(line + 2) +
                                        " +it is a result\n")));
  EXPECT_EQ(explain({y}), text);
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { eval(y); }), 2);
  EXPECT_EQ(explain(y), "There is nothing to compute.\n");
}

TEST(Explain, SaysWhyFusionStops) {
  const Tensor x = tensor(std::vector<float>(64), {8, 8});
  EXPECT_THAT(explain(argsort(exp(x), 1) + 1),
              AllOf(HasSubstr("argsort needs all of it"), HasSubstr("a kernel of its own")));
  EXPECT_THAT(explain(exp(x[0]) + x), HasSubstr("add would repeat it"));
  EXPECT_THAT(explain(matmul(x, x).transpose(0, 1) + x),
              HasSubstr("add reads it in another order"));
  const Tensor product = matmul(x, x);
  EXPECT_THAT(explain({product + 1, product.sum()}), HasSubstr("several readers"));
  EXPECT_THAT(explain(nonzero(x)), AllOf(HasSubstr("with n<=64"), HasSubstr("size from nonzero"),
                                         HasSubstr("i64[n, 2]")));
  const Tensor target = tensor(std::vector<float>(64), {8, 8});
  target[1].add_(1);
  EXPECT_THAT(explain(target), ContainsRegex("add_ +f32\\[8\\] +64 B .*writes in place"));
  const Tensor kept = x.clone();
  kept[1].add_(1);
  EXPECT_THAT(explain(kept), HasSubstr("writes to a copy"));
}

TEST(Explain, FoldsRepeatedLayersWithOrWithoutNames) {
  const std::string named = explain(stack_of(40, /*named=*/true));
  EXPECT_THAT(named, AllOf(StartsWith("121 kernels"), HasSubstr("rows<=100"),
                           HasSubstr("39 times, block 0 to block 38:\n")));
  EXPECT_LT(std::ranges::count(named, '\n'), 12);
  EXPECT_LT(std::ranges::count(explain(stack_of(40, /*named=*/false)), '\n'), 12);
}

TEST(Scope, NestsThroughInliningAndNamesBadData) {
  const auto look_up = [](const Tensor& i) {
    const Scope scope("table");
    return index_select(ones({3}), 0, i);
  };
  const Function inner = compile(look_up, {{i64, {1}}});
  const auto body = [&](const Tensor& i) {
    const Scope scope("line\none", 2);
    return inner({i});
  };
  const Function outer = compile(body, {{i64, {1}}});
  EXPECT_THAT(explain(outer), HasSubstr("line\\x0aone 2/table"));
  EXPECT_THAT(error_from(ErrorKind::index, [&] { inner({longs({5})}); }),
              StartsWith("index_select in table: "));
  EXPECT_THAT(explain(ones({2}) + 1), Not(HasSubstr("table")));
}

TEST(Profiler, CountsTheWorkOfTheRealSizesUntilItIsStopped) {
  const Function function = stack_of(3, /*named=*/true);
  const Tensor x = tensor(std::vector<float>(160), {10, 16});
  Profiler profiler;
  function({x});
  function({x});
  profiler.stop();
  function({x});
  const std::vector<KernelProfile> kernels = profiler.kernels();
  const auto product = std::ranges::find(kernels, "linear", &KernelProfile::operators);
  ASSERT_NE(product, kernels.end());
  EXPECT_EQ(product->scope, "block *");
  EXPECT_EQ(product->launches, 6);
  EXPECT_EQ(product->flops, 6 * 2 * 10 * 16 * 16);
  EXPECT_EQ(product->bytes, 6 * 4 * (160 + 256 + 160));
  EXPECT_THAT(profiler.table(), AllOf(HasSubstr("GB/s  GFLOP/s"), HasSubstr("linear, gelu")));
}

TEST(Profiler, WritesAValidTraceWhateverTheNames) {
  const Profiler profiler;
  const Scope scope("a \"b\" \\ \xff");
  eval(acos(ones({41})));
  const nlohmann::json events = nlohmann::json::parse(profiler.chrome_trace())["traceEvents"];
  ASSERT_EQ(events.size(), 2);
  EXPECT_EQ(events[0]["name"], "compile");
  EXPECT_EQ(events[1]["name"], "acos");
  EXPECT_EQ(events[1]["ph"], "X");
  EXPECT_EQ(events[1]["args"]["scope"], R"(a "b" \ \xff)");
  EXPECT_GE(events[1]["ts"], events[0]["ts"]);
}

}  // namespace
}  // namespace lt::test
