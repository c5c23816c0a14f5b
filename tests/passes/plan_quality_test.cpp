// What makes a plan fast or small, seen in its kernels and its memory.

#include <algorithm>

#include "ir/size/sharing.h"
#include "runtime/function/compiled_function.h"
#include "support/targets.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using Body = std::function<Tensor(const Tensor&)>;

/// Also checks the function against the body run without any optimisation.
Function checked(const Body& body, const Shape& shape, const Shape& declared) {
  Random random(1);
  const Tensor x = random_tensor(random, shape);
  const Function function = compile(body, {{f32, declared}});
  const Tensor got = function({x})[0];
  const runtime::TargetScope scope(reference_target());
  EXPECT_TRUE(matches(got, body(x), 1e-5));
  return function;
}

const ir::Plan& plan_of(const Function& function) {
  return runtime::CompiledFunction::of(function, {"test", {}}).program().plan();
}

/// For each step, how many of its instructions pass the test.
std::vector<std::int64_t> count_by_step(const Function& function,
                                        bool (*test)(const lt_instruction&)) {
  std::vector<std::int64_t> counts;
  for (const ir::Step& step : plan_of(function).steps)
    counts.push_back(std::ranges::count_if(step.kernel->loop.instructions, test));
  return counts;
}

bool divides_integers(const lt_instruction& step) {
  return (step.opcode == LT_OP_DIV || step.opcode == LT_OP_REM) && !is_floating(ir::type_of(step));
}

Tensor weight(const Shape& shape) {
  Random random(2);
  const Tensor scaled = random_tensor(random, shape) * 0.1;
  eval(scaled);
  return scaled;
}

TEST(SymbolicImages, GetTheStepsOfFixedOnesAndDivideNoIndex) {
  const std::vector<Body> bodies = {
      [](const Tensor& x) { return max_pool2d(x, 2); },
      [](const Tensor& x) { return max_pool2d(x, 3, 2, 1); },
      [](const Tensor& x) { return avg_pool2d(x, 3, 2); },
      [w = weight({32, 16, 3, 3}), b = weight({32})](const Tensor& x) {
        return silu(conv2d(x, w, b, 2, 1));
      },
      [w = weight({16, 1, 5, 5})](const Tensor& x) {
        return max_pool2d(relu(conv2d(x, w, {}, 1, 0, 1, 16)), 3, 2, 1).mean({2, 3});
      }};
  for (const Body& body : bodies) {
    const Shape shape{2, 16, 38, 42};
    const Function any = checked(body, shape, {Dim::any(), 16, Dim::between(8, 1024), Dim::any()});
    EXPECT_THAT(count_by_step(any, divides_integers), testing::Each(0)) << explain(any);
    EXPECT_LE(plan_of(any).steps.size(), plan_of(checked(body, shape, shape)).steps.size() + 1)
        << explain(any);
  }
}

TEST(SizeArithmetic, StaysSmallForManyPartsAndNestedCrops) {
  std::vector<Spec> specs;
  std::vector<Tensor> parts;
  for (int i = 0; i < 200; ++i) {
    specs.push_back({f32, {Dim::up_to(100), 8}});
    parts.push_back(full({i % 3, 8}, i, f32));
  }
  const Function joined = compile([](const std::vector<Tensor>& all) { return cat(all); }, specs);
  EXPECT_TRUE(matches(joined(parts)[0], cat(parts)));
  const Body crop = [w = weight({2, 2, 3, 3})](Tensor x) {
    for (int i = 0; i < 24; ++i)
      x = conv2d(x.narrow(3, 0, x.dim(3) - min(x.dim(3) / 8, 2)), w, {}, 1, 1);
    return x;
  };
  const Function cropped = checked(crop, {1, 2, 6, 70}, {1, 2, 6, Dim::between(8, 2048)});
  // Written out, each offset would have a term for each part, and each crop twice those of the
  // last.
  for (const Function& function : {joined, cropped}) {
    for (const ir::Step& step : plan_of(function).steps)
      EXPECT_TRUE(
          std::ranges::none_of(step.arguments, [](const Dim& size) { return ir::is_heavy(size); }));
  }
}

TEST(Layouts, BiasActivationAndResidualRideOnEachConvolution) {
  const Body block = [wide = weight({32, 16, 1, 1}), depthwise = weight({32, 1, 3, 3}),
                      narrow = weight({16, 32, 3, 3}), bias = weight({32})](const Tensor& x) {
    const Tensor hidden =
        hardswish(conv2d(relu(conv2d(x, wide, bias)), depthwise, bias, 1, 1, 1, 32));
    return conv2d(relu(conv2d(hidden, narrow, {}, 1, 1) + x), wide).permute({0, 2, 3, 1});
  };
  const Function function =
      checked(block, {2, 16, 9, 11}, {Dim::any(), 16, Dim::any(), Dim::any()});
  EXPECT_EQ(plan_of(function).steps.size(), 4) << explain(function);
}

TEST(Layouts, WhatLiesBetweenConvolutionsKeepsTheChannelsLast) {
  const Body body = [first = weight({16, 3, 3, 3}), last = weight({8, 32, 1, 1})](const Tensor& x) {
    const Tensor y = conv2d(x, first, {}, 1, 1);
    return conv2d(cat({interpolate(max_pool2d(y, 2), {12, 12}), y.flip({3})}, 1), last);
  };
  const Function function = checked(body, {1, 3, 12, 12}, {1, 3, 12, 12});
  const auto reads_channels_last = [](const ir::Step& step) {
    return !step.kernel->operands.empty() &&
           ir::is_known(step.kernel->operands[0].strides.back(), 1);
  };
  EXPECT_EQ(std::ranges::count_if(plan_of(function).steps, reads_channels_last), 1)
      << explain(function);
}

TEST(CostModel, CostlyWorkIsStoredBeforeAGatherRepeatsIt) {
  const Shape shape{1, 4, 32, 32};
  const Function costly = checked(
      [](const Tensor& x) { return interpolate(pow(abs(x), 2.2), {128, 128}); }, shape, shape);
  const auto is_power = [](const lt_instruction& step) { return step.opcode == LT_OP_POW; };
  EXPECT_EQ(count_by_step(costly, is_power).front(), 1);
  EXPECT_EQ(count_by_step(costly, is_power).back(), 0);
}

TEST(CostModel, ABiasBeforeAGroupNormDividesNoIndex) {
  const Shape shape{1, 32, 24, 24};
  const Function function = checked(
      [b = weight({32, 1, 1})](const Tensor& x) { return group_norm(x + b, 8); }, shape, shape);
  EXPECT_THAT(count_by_step(function, divides_integers), testing::Each(0));
}

TEST(CostModel, AWideWindowIsReducedAlongOneAxisAtATime) {
  const Shape shape{1, 4, 40, 40};
  const Function function =
      checked([](const Tensor& x) { return max_pool2d(x, 9, 1, 4); }, shape, shape);
  const auto is_load = [](const lt_instruction& step) { return step.opcode == LT_OP_LOAD; };
  EXPECT_THAT(count_by_step(function, is_load), testing::Each(testing::Le(10)));
  EXPECT_THAT(count_by_step(function, divides_integers), testing::Each(0));
}

TEST(OrderOfSteps, AccumulatedProductsDoNotAllLiveAtOnce) {
  const Tensor x = ones({512, 4});
  const Tensor total = zeros({512, 512});
  for (int i = 0; i < 40; ++i) total += linear(x + i, x);
  EXPECT_LT(extra_bytes([&] { eval(total); }), 8 << 20);
  EXPECT_EQ(total[511][511].item<float>(), 4 * 820);
}

}  // namespace
}  // namespace lt::test
