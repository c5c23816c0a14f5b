#pragma once

// Gradients, in lazy code and inside `lt::compile`. docs/training.md goes through a whole loop.
//
// A body is called once, at once, and takes its tensors as that of `lt::compile` does. They are
// copies, so it may write to them. Only they have gradients: all that it reads from outside is
// constant.

#include <lt/compile.h>
#include <lt/tensor.h>

#include <functional>
#include <vector>

namespace lt {

struct ValueAndGrad {
  Tensor value;
  std::vector<Tensor> gradients;  ///< With the type and shape of each parameter.
};

struct Vjp {
  /// Takes the gradient of some number with respect to each result, of which an undefined tensor
  /// stands for zeros, and gives its gradient with respect to each input.
  using Pullback = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

  std::vector<Tensor> results;
  Pullback pullback;  ///< It keeps the body's intermediate values alive, and may be called often.
};

/// Gives the gradient of each input, or an undefined tensor for zeros.
using GradientRule = std::function<std::vector<Tensor>(
    const std::vector<Tensor>& inputs, const std::vector<Tensor>& results,
    const std::vector<Tensor>& result_gradients)>;

namespace detail {

LT_API ValueAndGrad value_and_grad(const Function::Body& loss,
                                   const std::vector<Tensor>& parameters, Location where);
LT_API Vjp vjp(const Function::Body& body, const std::vector<Tensor>& inputs, Location where);
LT_API std::vector<Tensor> checkpoint(const Function::Body& body, const std::vector<Tensor>& inputs,
                                      Location where);
LT_API std::vector<Tensor> custom_gradient(const Function::Body& body, const GradientRule& rule,
                                           const std::vector<Tensor>& inputs, Location where);

}  // namespace detail

/// The 0-d `loss(parameters)`, and its gradients. The parameters must be real.
template <class F>
ValueAndGrad value_and_grad(F loss, const std::vector<Tensor>& parameters,
                            Location where = Location::current()) {
  return detail::value_and_grad(detail::general_form(loss, "value_and_grad", where), parameters,
                                where);
}

/// The results of `body(inputs)`, and the product of a vector with their Jacobian.
template <class F>
Vjp vjp(F body, const std::vector<Tensor>& inputs, Location where = Location::current()) {
  return detail::vjp(detail::general_form(body, "vjp", where), inputs, where);
}

/// A copy of `x` that counts as a constant.
LT_API Tensor stop_gradient(const Input& x);

/// The results of `body(inputs)`. For a gradient, all that it computes from the inputs is computed
/// again instead of being kept. Random numbers stay the same.
template <class F>
std::vector<Tensor> checkpoint(F body, const std::vector<Tensor>& inputs,
                               Location where = Location::current()) {
  return detail::checkpoint(detail::general_form(body, "checkpoint", where), inputs, where);
}

/// The results of `body(inputs)`, whose gradients with respect to the inputs come from `rule`.
template <class F>
std::vector<Tensor> custom_gradient(F body, const GradientRule& rule,
                                    const std::vector<Tensor>& inputs,
                                    Location where = Location::current()) {
  return detail::custom_gradient(detail::general_form(body, "custom_gradient", where), rule, inputs,
                                 where);
}

}  // namespace lt
