#include "weighting.h"

#include <lt/lt.h>

#include "essential.h"

namespace eight_point {
namespace {

using lt::Tensor;
using Tensors = std::vector<Tensor>;

constexpr int rounds = 8;
constexpr std::int64_t hidden = 16;
constexpr lt::optim::AdamW optimizer{.learning_rate = 0.03};

/// The estimate after each round but the first, which weighs all matches alike. The points are
/// [pairs, matches, 2].
Tensors estimates(const Tensor& first, const Tensor& second, const Tensors& p) {
  const auto homogeneous = [](const Tensor& x) {
    return lt::pad(x, {0, 1}, lt::Padding::constant, 1);
  };
  const Tensor counts = lt::full({first.dim(0)}, first.dim(1), lt::i64);
  const auto solved = [&](const Tensor& weights) {
    return essential_matrices(first.flatten(0, 1), second.flatten(0, 1), weights.flatten(), counts);
  };
  const auto feature = [](const Tensor& squares) { return (lt::log(squares + 1e-7) / 4) + 2; };
  const Tensor flow = second - first;
  Tensor weights = lt::softmax(lt::zeros({first.dim(0), first.dim(1)}), 1);
  Tensor essential = solved(weights);
  Tensors all;
  for (int round = 0; round < rounds; ++round) {
    const Tensor residuals =
        (lt::matmul(homogeneous(second), essential) * homogeneous(first)).sum(2);
    const Tensor stray_flow = flow - (flow * weights.unsqueeze(2)).sum(1, /*keepdim=*/true);
    // Each round learns from its own error. Through all of them, the gradient would be erratic.
    const Tensor features = lt::stop_gradient(
        lt::stack({feature(lt::square(residuals)), lt::square(stray_flow).sum(2) * 10}, 2));
    const Tensor scores = lt::linear(lt::tanh(lt::linear(features, p[0], p[1])), p[2]).squeeze(2);
    weights = lt::softmax(scores, 1);
    essential = all.emplace_back(solved(weights));
  }
  return all;
}

/// The distance of `errors`, in the mean over the pairs and the rounds.
Tensor loss_of(const Tensors& all, const Tensor& truth) {
  const Tensor likeness = lt::abs((lt::stack(all) * truth).sum({2, 3}));
  return lt::sqrt(lt::clamp(2 - likeness, 1e-5)).mean();
}

Tensors points_of(const Scenes& scenes) {
  const lt::Shape shape = {scenes.essentials.size(), -1, 2};
  return {scenes.arguments[0].view(shape), scenes.arguments[1].view(shape)};
}

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Weighting::Weighting(std::int64_t matches) {
  const lt::Generator generator(0);
  parameters_ = {lt::randn({hidden, 2}, lt::f32, generator),
                 lt::randn({hidden}, lt::f32, generator), lt::zeros({1, hidden})};
  state_ = optimizer.initial_state(parameters_);
  const lt::Dim pairs = lt::Dim::between(1, 1024, "pairs");
  std::vector<lt::Spec> specs(2, {lt::f32, {pairs, matches, 2}});
  for (const Tensor& parameter : parameters_) specs.push_back({lt::f32, parameter.shape()});
  estimate_ = lt::compile(
      [](const Tensors& in) { return estimates(in[0], in[1], {in[2], in[3], in[4]}).back(); },
      specs);

  specs.push_back({lt::f32, {pairs, 3, 3}});
  for (const Tensor& tensor : state_) specs.push_back({tensor.dtype(), tensor.shape()});
  step_ = lt::compile(
      [](const Tensors& in) {
        const Tensors parameters = {in[2], in[3], in[4]};
        const auto loss = [&](const Tensors& p) {
          return loss_of(estimates(in[0], in[1], p), in[5]);
        };
        const Tensors gradients = lt::value_and_grad(loss, parameters).gradients;
        lt::optim::clip_grad_norm_(gradients, 0.1);
        optimizer.step(parameters, gradients, Tensors(in.begin() + 6, in.end()));
      },
      specs);
}

void Weighting::learn_from(const Scenes& scenes) const {
  std::vector<float> entries;
  for (const Matrix& truth : scenes.essentials)
    entries.insert(entries.end(), truth.begin(), truth.end());
  const Tensor truths = lt::tensor(entries, {scenes.essentials.size(), 3, 3});
  step_(joined(joined(points_of(scenes), parameters_), joined({truths}, state_)));
}

Tensor Weighting::estimate(const Scenes& scenes) const {
  return estimate_(joined(points_of(scenes), parameters_))[0];
}

}  // namespace eight_point
