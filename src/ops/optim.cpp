#include <lt/lt.h>

#include <cmath>

#include "ops/arguments.h"

namespace lt::optim {

using ops::fail;
using ops::OpScope;

namespace {

/// State is never of a half type, in which small updates would vanish.
Tensor zeros_for(const Tensor& parameter) {
  ops::require_real(parameter);
  return zeros_like(parameter).to(arithmetic_type(parameter.dtype()));
}

void require_setting(std::string_view name, double value, double below = HUGE_VAL) {
  if (value >= 0 && value < below) return;
  fail(ErrorKind::value, std::string(name) + " must be at least 0" +
                             (below == 1 ? " and below 1" : " and finite") + ", but got " +
                             std::to_string(value));
}

void require_count(std::string_view what, const std::vector<Tensor>& tensors, std::size_t count) {
  if (tensors.size() == count) return;
  fail(ErrorKind::argument, "there must be " + std::to_string(count) + " tensors of " +
                                std::string(what) + ", but got " + std::to_string(tensors.size()));
}

/// Checks everything before the first write, so that a step that throws has changed nothing. The
/// state begins with `per_parameter` lists like the parameters.
void check_step(const std::vector<Tensor>& parameters, const std::vector<Tensor>& gradients,
                const std::vector<Tensor>& state, std::size_t per_parameter,
                const std::optional<Tensor>& rate) {
  require_count("gradients", gradients, parameters.size());
  if (rate && rate->rank() != 0)
    fail(ErrorKind::shape, "the rate must have no dimensions, but got " + ops::describe(*rate));
  const auto require_like = [](const Tensor& tensor, const Tensor& parameter) {
    ops::require_real(tensor);
    constexpr std::string_view kShape =
        "gradients and state must have the shapes of their parameters";
    const auto got = [&] { return ops::describe(tensor) + " for " + ops::describe(parameter); };
    ops::require({ops::Relation::equal, tensor.rank(), parameter.rank(), kShape}, got);
    for (std::int64_t axis = 0; axis < tensor.rank(); ++axis)
      ops::require({ops::Relation::equal, tensor.dim(axis), parameter.dim(axis), kShape}, got);
  };
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    ops::require_real(parameters[i]);
    ops::View::of(parameters[i]).check_writable();
    require_like(gradients[i], parameters[i]);
    for (std::size_t list = 0; list < per_parameter; ++list)
      require_like(state[(list * parameters.size()) + i], parameters[i]);
  }
  for (const Tensor& tensor : state) ops::View::of(tensor).check_writable();
  // Bad data in the batch must stop the whole step, and not each of its writes at some later time.
  const auto may_be_refused = [](const Tensor& gradient) {
    return ops::View::of(gradient).cell->value->may_be_refused();
  };
  if (!record::context().is_tracing() && std::ranges::any_of(gradients, may_be_refused))
    eval(gradients);
}

Tensor wide(const Tensor& x) { return x.to(arithmetic_type(x.dtype())); }

}  // namespace

std::vector<Tensor> Sgd::initial_state(const std::vector<Tensor>& parameters,
                                       Location where) const {
  const OpScope scope("optim::Sgd", parameters, where);
  std::vector<Tensor> state(momentum == 0 ? 0 : parameters.size());
  for (std::size_t i = 0; i < state.size(); ++i) state[i] = zeros_for(parameters[i]);
  return state;
}

void Sgd::step(const std::vector<Tensor>& parameters, const std::vector<Tensor>& gradients,
               const std::vector<Tensor>& state, const std::optional<Tensor>& rate,
               Location where) const {
  const OpScope scope("optim::Sgd", parameters, where);
  require_setting("learning_rate", learning_rate);
  require_setting("momentum", momentum);
  require_setting("weight_decay", weight_decay);
  if (nesterov && momentum == 0) fail(ErrorKind::value, "nesterov needs a momentum, but got 0");
  require_count("state", state, momentum == 0 ? 0 : parameters.size());
  check_step(parameters, gradients, state, momentum == 0 ? 0 : 1, rate);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Tensor x = wide(parameters[i]);
    Tensor direction = wide(gradients[i]);
    if (weight_decay != 0) direction = direction + x * weight_decay;
    if (momentum != 0) {
      const Tensor velocity = state[i] * momentum + direction;
      state[i].copy_(velocity);
      direction = nesterov ? direction + velocity * momentum : velocity;
    }
    parameters[i].copy_(x - (rate ? direction * *rate : direction * learning_rate));
  }
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): all optimisers are used alike.
std::vector<Tensor> AdamW::initial_state(const std::vector<Tensor>& parameters,
                                         Location where) const {
  const OpScope scope("optim::AdamW", parameters, where);
  std::vector<Tensor> state(2 * parameters.size());
  for (std::size_t i = 0; i < state.size(); ++i)
    state[i] = zeros_for(parameters[i % parameters.size()]);
  state.push_back(zeros({}, i64));
  return state;
}

void AdamW::step(const std::vector<Tensor>& parameters, const std::vector<Tensor>& gradients,
                 const std::vector<Tensor>& state, const std::optional<Tensor>& rate,
                 Location where) const {
  const OpScope scope("optim::AdamW", parameters, where);
  require_setting("learning_rate", learning_rate);
  require_setting("beta1", beta1, 1);
  require_setting("beta2", beta2, 1);
  require_setting("eps", eps);
  require_setting("weight_decay", weight_decay);
  const std::size_t count = parameters.size();
  require_count("state", state, (2 * count) + 1);
  check_step(parameters, gradients, state, 2, rate);
  if (state.back().rank() != 0)
    fail(ErrorKind::shape,
         "the state must end in the number of steps, but got " + ops::describe(state.back()));
  state.back().add_(1);

  const auto is_double = [](const Tensor& x) { return x.dtype() == f64; };
  const DType type = std::ranges::any_of(parameters, is_double) ? f64 : f32;
  // 1 - beta^t, without the cancellation.
  const auto correction = [&](double beta) {
    return -expm1(state.back().to(type) * std::log(beta));
  };
  const Tensor now = rate ? rate->to(type) : full({}, learning_rate, type);
  const Tensor step_size = now / correction(beta1);
  const Tensor root_scale = rsqrt(correction(beta2));
  const Tensor decay = 1 - now * weight_decay;
  for (std::size_t i = 0; i < count; ++i) {
    const Tensor gradient = wide(gradients[i]);
    const Tensor mean = state[i] + (gradient - state[i]) * (1 - beta1);
    const Tensor square = state[count + i] * beta2 + gradient * gradient * (1 - beta2);
    state[i].copy_(mean);
    state[count + i].copy_(square);
    parameters[i].copy_(wide(parameters[i]) * decay -
                        step_size * (mean / (sqrt(square) * root_scale + eps)));
  }
}

Tensor clip_grad_norm_(const std::vector<Tensor>& gradients, double max_norm, Location where) {
  const OpScope scope("optim::clip_grad_norm_", gradients, where);
  if (!(max_norm >= 0))
    fail(ErrorKind::value, "max_norm must be at least 0, but got " + std::to_string(max_norm));
  Tensor squares = zeros({});
  for (const Tensor& gradient : gradients) {
    ops::require_real(gradient);
    ops::View::of(gradient).check_writable();
    squares = squares + square(wide(gradient)).sum();
  }
  Tensor norm = sqrt(squares);
  const Tensor factor = minimum(max_norm / (norm + 1e-6), 1);
  for (const Tensor& gradient : gradients) gradient.copy_(wide(gradient) * factor);
  return norm;
}

}  // namespace lt::optim
