#pragma once

// Branches and loops on data, in lazy code and inside `lt::compile`.
//
// A body is traced as that of `lt::compile` is: it is called while the operator is recorded,
// perhaps more than once, and its tensors have no elements. It takes one `const
// std::vector<Tensor>&` or a tensor for each entry, and returns a vector or one tensor. It may read
// any tensor from outside, and write to its own and to its arguments, which are copies.

#include <lt/compile.h>
#include <lt/tensor.h>

#include <utility>
#include <vector>

namespace lt {

/// What a step of `scan` gives, and what `scan` gives in the end.
struct ScanResult {
  std::vector<Tensor> state;
  std::vector<Tensor> outputs;
};

namespace detail {

LT_API std::vector<Tensor> cond(const Input& flag, const Function::Body& if_true,
                                const Function::Body& if_false,
                                const std::vector<Tensor>& operands);
LT_API std::vector<Tensor> while_loop(const Function::Body& goes_on, const Function::Body& step,
                                      const std::vector<Tensor>& state, Location where);

using ScanStep = std::function<ScanResult(const std::vector<Tensor>&, const std::vector<Tensor>&)>;
LT_API ScanResult scan(const ScanStep& step, const std::vector<Tensor>& state,
                       const std::vector<Tensor>& sequences, Location where);

/// The first `state` tensors of the list, and the others.
LT_API ScanResult split_state(std::vector<Tensor> all, std::size_t state);
LT_API std::vector<Tensor> joined(std::vector<Tensor> first, const std::vector<Tensor>& second);

template <class Result>
ScanResult as_scan_result(Result result, std::size_t state) {
  if constexpr (std::same_as<Result, std::vector<Tensor>>) {
    return split_state(std::move(result), state);
  } else {
    auto [next, outputs] = std::move(result);
    return {{std::move(next)}, {std::move(outputs)}};
  }
}

}  // namespace detail

/// The results of `if_true(operands)` if the one element of `flag` is not 0, and else those of
/// `if_false(operands)`. The other branch computes and checks nothing. The two must agree in the
/// number, types and ranks of their results; a size in which they differ comes from data.
template <class IfTrue, class IfFalse>
std::vector<Tensor> cond(const Input& flag, IfTrue if_true, IfFalse if_false,
                         const std::vector<Tensor>& operands = {}) {
  return detail::cond(flag, detail::general_form(if_true, "cond", flag.where()),
                      detail::general_form(if_false, "cond", flag.where()), operands);
}

/// While the one element of `goes_on(state)` is not 0, `state = step(state)`. Returns the last
/// state. Its types and ranks stay the same, and its sizes may change.
template <class GoesOn, class Step>
std::vector<Tensor> while_loop(GoesOn goes_on, Step step, const std::vector<Tensor>& state,
                               Location where = Location::current()) {
  return detail::while_loop(detail::general_form(goes_on, "while_loop", where),
                            detail::general_form(step, "while_loop", where), state, where);
}

/// Calls `step(state, slices)` for each index along the first dimension of the sequences. It gives
/// the next state and some outputs, as a `ScanResult` or a pair. Returns the last state, and each
/// output stacked along a new first dimension.
///
/// A step may also be a body like any other: the slices then follow the state in its arguments, and
/// the outputs follow the state in its vector of results, and in that of `scan`.
template <class Step>
auto scan(Step step, const std::vector<Tensor>& state, const std::vector<Tensor>& sequences,
          Location where = Location::current()) {
  using Tensors = const std::vector<Tensor>&;
  const auto call = [&](Tensors now, Tensors slices) {
    if constexpr (std::invocable<Step&, Tensors, Tensors>) {
      return step(now, slices);
    } else {
      return detail::general_form(step, "scan", where)(detail::joined(now, slices));
    }
  };
  ScanResult last = detail::scan(
      [&](Tensors now, Tensors slices) {
        return detail::as_scan_result(call(now, slices), state.size());
      },
      state, sequences, where);
  if constexpr (std::same_as<decltype(call(state, sequences)), std::vector<Tensor>>) {
    return detail::joined(std::move(last.state), last.outputs);
  } else {
    return last;
  }
}

}  // namespace lt
