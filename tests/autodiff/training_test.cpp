// Optimisers, and the operators that behave differently in training.

#include <cmath>

#include "io/scratch_files.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;
using Tensors = std::vector<Tensor>;

/// Three steps on the sum of the fourth powers of (1, -2).
template <class Optimizer>
std::vector<double> after_steps(const Optimizer& optimizer) {
  const Tensors parameters = {floats({1, -2}).to(f64)};
  const Tensors state = optimizer.initial_state(parameters);
  for (int i = 0; i < 3; ++i) {
    const auto loss = [](const Tensor& p) { return square(square(p)).sum(); };
    optimizer.step(parameters, value_and_grad(loss, parameters).gradients, state);
  }
  return values(parameters[0]);
}

// The numbers are PyTorch's.
TEST(Optimizers, FollowPyTorch) {
  EXPECT_THAT(after_steps(optim::Sgd{.learning_rate = 0.01, .momentum = 0.9, .weight_decay = 0.1}),
              Pointwise(DoubleNear(1e-12), {0.7913447437590375, -0.6952210894694263}));
  EXPECT_THAT(after_steps(optim::Sgd{.learning_rate = 0.01, .momentum = 0.9, .nesterov = true}),
              Pointwise(DoubleNear(1e-12), {0.7332098157640149, -0.5464400396847344}));
  EXPECT_THAT(after_steps(optim::AdamW{.learning_rate = 0.1}),
              Pointwise(DoubleNear(1e-12), {0.7049318409660289, -1.6969592571928678}));
}

TEST(Optimizers, ChangeNothingIfAStepIsRefused) {
  const Tensors parameters = {ones({2}), ones({3})};
  const optim::AdamW optimizer;
  const Tensors state = optimizer.initial_state(parameters);
  error_from(ErrorKind::shape, [&] { optimizer.step(parameters, {ones({2}), ones({1})}, state); });
  error_from(ErrorKind::argument, [&] { optimizer.step(parameters, parameters, {}); });
  error_from(ErrorKind::value,
             [&] { optim::AdamW{.beta1 = 1}.step(parameters, parameters, state); });
  error_from(ErrorKind::value,
             [&] { optim::Sgd{.nesterov = true}.step(parameters, parameters, {}); });
  const Tensors from_bad_batch = {ones({2}), index_select(ones({3}), 0, longs({0, 1, 7}))};
  error_from(ErrorKind::index, [&] { optimizer.step(parameters, from_bad_batch, state); });
  EXPECT_TRUE(matches(parameters[1], ones({3})));
  EXPECT_TRUE(matches(parameters[0], ones({2})));
  EXPECT_EQ(state.back().item<int>(), 0);
}

TEST(ClipGradNorm, ScalesAllTogetherAndOnlyDown) {
  const Tensors gradients = {floats({3}), floats({4})};
  EXPECT_EQ(optim::clip_grad_norm_(gradients, 10).item<float>(), 5);
  EXPECT_EQ(gradients[0].item<float>(), 3);
  optim::clip_grad_norm_(gradients, 1);
  EXPECT_THAT(values(cat(gradients)), Pointwise(DoubleNear(1e-6), {0.6, 0.8}));
}

TEST(Dropout, KeepsTheMean) {
  const Tensor y = dropout(ones({40'000}), 0.75, Generator(1));
  EXPECT_THAT(values(unique(y).values), testing::ElementsAre(0, 4));
  EXPECT_NEAR(y.mean().item<float>(), 1, 0.04);
  EXPECT_TRUE(matches(dropout(ones({3}), 1), zeros({3})));
  error_from(ErrorKind::value, [] { dropout(ones({3}), 1.5); });
}

TEST(BatchNormTraining, UsesTheBatchAndMovesTheRunningStatistics) {
  const Tensor mean = zeros({2});
  const Tensor variance = ones({2});
  const Tensor y =
      batch_norm_training(floats({1, 10, 3, 20}).view({2, 2}), mean, variance, {}, {}, 0.5, 0);
  EXPECT_THAT(values(y), Pointwise(DoubleNear(1e-6), {-1, -1, 1, 1}));
  EXPECT_THAT(values(mean), Pointwise(DoubleNear(1e-6), {1.0, 7.5}));
  EXPECT_THAT(values(variance), Pointwise(DoubleNear(1e-5), {1.5, 25.5}));
  error_from(ErrorKind::shape, [&] { batch_norm_training(ones({1, 2}), mean, variance); });
  EXPECT_EQ(batch_norm_training(ones({0, 2}), mean, variance).numel(), 0);
  EXPECT_THAT(values(mean), Pointwise(DoubleNear(1e-6), {1.0, 7.5}));
  mean.fill_(1e30);
  batch_norm_training(floats({1, 10, 3, 20}).view({2, 2}), mean, variance, {}, {}, 1);
  EXPECT_THAT(values(mean), Pointwise(DoubleNear(1e-6), {2, 15}));
}

/// A perceptron with dropout that learns the sign of a product, by one compiled step.
class Trainer {
 public:
  Trainer() {
    Random random(1);
    tensors_ = {random_tensor(random, {32, 2}), random_tensor(random, {32}), zeros({2, 32})};
    std::ranges::copy(optimizer_.initial_state(tensors_), std::back_inserter(tensors_));
    std::vector<Spec> specs = {{f32, {Dim::any("batch"), 2}}};
    for (const Tensor& tensor : tensors_) specs.push_back({tensor.dtype(), tensor.shape()});
    step_ = compile([&](const Tensors& in) { return record_step(in); }, specs);
  }

  float step(int turn) const {
    Random random(turn);
    Tensors arguments = tensors_;
    arguments.insert(arguments.begin(), random_tensor(random, {40 + (turn % 9), 2}));
    return step_(arguments)[0].item<float>();
  }

  NamedTensors state() const {
    NamedTensors all;
    for (std::size_t i = 0; i < tensors_.size(); ++i) all.set(std::to_string(i), tensors_[i]);
    all.set("generator", generator_.state());
    return all;
  }

  void resume(const NamedTensors& all) const {
    for (std::size_t i = 0; i < tensors_.size(); ++i) tensors_[i].copy_(all.at(std::to_string(i)));
    generator_.set_state(all.at("generator"));
  }

 private:
  Tensor record_step(const Tensors& in) const {
    const Tensors parameters(in.begin() + 1, in.begin() + 4);
    const auto loss = [&](const Tensors& p) {
      const Tensor hidden = dropout(relu(linear(in[0], p[0], p[1])), 0.1, generator_);
      return cross_entropy(linear(hidden, p[2]), (prod(in[0], 1) > 0).to(i64));
    };
    const auto [value, gradients] = value_and_grad(loss, parameters);
    optimizer_.step(parameters, gradients, Tensors(in.begin() + 4, in.end()));
    return value;
  }

  optim::AdamW optimizer_{.learning_rate = 0.03};
  Generator generator_{5};
  Tensors tensors_;
  Function step_;
};

TEST(Training, LearnsWithOneCompile) {
  const Trainer trainer;
  EXPECT_NEAR(trainer.step(0), std::log(2), 1e-6);
  trainer.step(1);
  const Metrics before = metrics();
  float total = 0;
  for (int turn = 2; turn < 300; ++turn) total += trainer.step(turn) * (turn >= 280 ? 0.05F : 0);
  EXPECT_LT(total, 0.2);
  EXPECT_EQ(metrics().compiles, before.compiles);
}

/// One step of AdamW on a stack of square layers. It takes the input, a row's index, the weights
/// and the state.
struct LargeStep {
  static constexpr int kLayers = 10;
  static constexpr int kWidth = 144;

  LargeStep() {
    Random random(1);
    Tensors weights(kLayers);
    for (Tensor& weight : weights) weight = random_tensor(random, {kWidth, kWidth}) / 12;
    arguments = {random_tensor(random, {8, kWidth}), longs({0})};
    std::ranges::copy(weights, std::back_inserter(arguments));
    std::ranges::copy(optim::AdamW().initial_state(weights), std::back_inserter(arguments));
    eval(arguments);
    std::vector<Spec> specs;
    for (const Tensor& tensor : arguments) specs.push_back({tensor.dtype(), tensor.shape()});
    function = compile(record, specs);
  }

  /// The index is used last of all.
  static Tensor record(const Tensors& in) {
    const auto loss = [&](const Tensors& p) {
      Tensor x = in[0];
      for (const Tensor& weight : p) x = tanh(linear(x, weight));
      return x.sum();
    };
    const Tensors weights(in.begin() + 2, in.begin() + 2 + kLayers);
    optim::AdamW().step(weights, value_and_grad(loss, weights).gradients,
                        {in.begin() + 2 + kLayers, in.end()});
    return index_select(in[0], 0, in[1]);
  }

  Tensors arguments;
  Function function;
};

TEST(Training, UpdatesLargeParametersInPlace) {
  const LargeStep compiled;
  const LargeStep lazy;
  compiled.function(compiled.arguments);
  const std::int64_t gradients = LargeStep::kLayers * LargeStep::kWidth * LargeStep::kWidth * 4L;
  EXPECT_LT(extra_bytes([&] { compiled.function(compiled.arguments); }), gradients * 3 / 2);
  for (int turn = 0; turn < 2; ++turn) LargeStep::record(lazy.arguments);
  for (std::size_t i = 0; i < lazy.arguments.size(); ++i)
    EXPECT_TRUE(matches(compiled.arguments[i], lazy.arguments[i], 1e-6)) << i;
}

TEST(Training, AStepThatFailsChangesNothingAndNoneChangesACopy) {
  LargeStep step;
  const LargeStep untouched;
  step.arguments[1] = longs({8});
  error_from(ErrorKind::index, [&] { step.function(step.arguments); });
  for (std::size_t i = 2; i < step.arguments.size(); ++i)
    EXPECT_TRUE(matches(step.arguments[i], untouched.arguments[i])) << i;

  step.arguments[1] = longs({0});
  const Tensor copy = step.arguments[2].clone();
  step.function(step.arguments);
  EXPECT_TRUE(matches(copy, untouched.arguments[2]));
  EXPECT_FALSE(matches(step.arguments[2], copy));
}

TEST(Training, TenThousandStepsLeaveMemoryFlat) {
  const Trainer trainer;
  for (int turn = 0; turn < 100; ++turn) trainer.step(turn);
  const std::int64_t before = metrics().live_bytes;
  for (int turn = 100; turn < 10'000; ++turn) trainer.step(turn);
  EXPECT_EQ(metrics().live_bytes, before);
}

TEST(Training, ResumedFromAFileHasTheBitsOfARunThatNeverStopped) {
  const test_files::ScratchFolder folder;
  const Trainer first;
  for (int turn = 0; turn < 5; ++turn) first.step(turn);
  save(folder.path() / "state.safetensors", first.state());
  const Trainer second;
  second.resume(load(folder.path() / "state.safetensors"));
  for (int turn = 5; turn < 10; ++turn) EXPECT_EQ(second.step(turn), first.step(turn));
  EXPECT_TRUE(matches(second.state().at("0"), first.state().at("0")));
}

}  // namespace
}  // namespace lt::test
