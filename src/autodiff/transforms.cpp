// The public functions of lt/grad.h, but for `checkpoint`.

#include <lt/explain.h>
#include <lt/grad.h>

#include <algorithm>

#include "autodiff/backward.h"
#include "ir/primitives/differentiation.h"
#include "ops/arguments.h"
#include "record/graphs/replay.h"

namespace lt {

using autodiff::Cotangents;
using autodiff::Tape;
using autodiff::ValueRef;
using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::fail;
using ops::OpScope;
using ops::to_tensor;
using ops::value_of;

namespace {

std::vector<Tensor> tensors_of(const std::vector<ValueRef>& values) {
  std::vector<Tensor> tensors(values.size());
  std::ranges::transform(values, tensors.begin(), ops::View::fresh);
  return tensors;
}

/// They no longer rest on external memory.
std::vector<ValueRef> values_of(const std::vector<Tensor>& tensors) {
  std::vector<ValueRef> values;
  values.reserve(tensors.size());
  for (const Tensor& tensor : tensors)
    values.push_back(ops::View::of(to_tensor(expr_of(tensor))).cell->value);
  return values;
}

/// Checks the user's gradients, one for each value.
Cotangents cotangents_for(const std::vector<ValueRef>& values,
                          const std::vector<Tensor>& gradients) {
  if (gradients.size() != values.size())
    fail(ErrorKind::argument, "there must be " + std::to_string(values.size()) +
                                  " gradients, but got " + std::to_string(gradients.size()));
  Cotangents cotangents(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const ir::TensorType& type = values[i]->type();
    const auto got = [&] { return describe(gradients[i]) + " for " + to_string(type); };
    if (gradients[i].dtype() != type.dtype)
      fail(ErrorKind::type, "a gradient must have the type of its tensor, but got " + got());
    constexpr std::string_view kShape = "a gradient must have the shape of its tensor";
    ops::require({ops::Relation::equal, gradients[i].rank(), type.shape.size(), kShape}, got);
    for (std::size_t axis = 0; axis < type.shape.size(); ++axis)
      ops::require({ops::Relation::equal, gradients[i].shape()[axis], type.shape[axis], kShape},
                   got);
    cotangents[i] = record::expr_of(record::with_shape(values_of({gradients[i]})[0], type.shape));
  }
  return cotangents;
}

/// With zeros where there is no cotangent.
std::vector<Tensor> gradients_for(const std::vector<ValueRef>& values,
                                  const Cotangents& cotangents) {
  std::vector<Tensor> gradients;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Expr gradient = cotangents[i].value_or(record::expr_of(values[i]).like(0));
    if (!record::context().is_tracing()) value_of(gradient)->pin(values[i]->device());
    gradients.push_back(to_tensor(gradient));
  }
  return gradients;
}

/// A body that has run on a tape. No scope is open meanwhile, so its calls keep their own names.
class Recording {
 public:
  Recording(std::string_view name, const Function::Body& body, const std::vector<Tensor>& inputs,
            Location where)
      : name_(name), where_(where) {
    std::vector<Tensor> arguments;
    {
      const OpScope scope(name, inputs, where);
      for (const ValueRef& value : values_of(inputs)) {
        if (!is_floating(value->type().dtype))
          fail(ErrorKind::type,
               "only real tensors have gradients, but got " + to_string(value->type()));
        tape_.watch(inputs_.emplace_back(value_of(autodiff::twin_of(record::expr_of(value)))));
      }
      arguments = tensors_of(inputs_);
    }
    const record::TapeScope taping(tape_);
    const std::vector<Tensor> results = body(arguments);
    const OpScope scope(name, results, where);
    outputs_ = values_of(results);
  }

  std::vector<Tensor> results() const {
    const OpScope scope(name_, where_);
    return tensors_of(outputs_);
  }

  std::vector<Tensor> pull_back(const std::vector<Tensor>& gradients) const {
    Cotangents seeds;
    {
      const OpScope scope(name_, gradients, where_);
      if (!record::is_visible(tape_.trace()) && tape_.trace() != record::kLazy)
        fail(ErrorKind::trace,
             "the pullback was made inside lt::compile or a body, and cannot leave that trace");
      seeds = cotangents_for(outputs_, gradients);
    }
    const Scope named("backward");
    std::vector<const record::Value*> outputs(outputs_.size());
    std::ranges::transform(outputs_, outputs.begin(), &ValueRef::get);
    const Cotangents cotangents = autodiff::backpropagate(tape_, outputs, seeds, inputs_);
    const OpScope scope(name_, where_);
    return gradients_for(inputs_, cotangents);
  }

 private:
  std::string_view name_;
  Location where_;
  Tape tape_;
  std::vector<ValueRef> inputs_, outputs_;
};

}  // namespace

ValueAndGrad detail::value_and_grad(const Function::Body& loss,
                                    const std::vector<Tensor>& parameters, Location where) {
  const Recording recording("value_and_grad", loss, parameters, where);
  const std::vector<Tensor> results = recording.results();
  Tensor one;
  {
    const OpScope scope("value_and_grad", results, where);
    if (results.size() != 1)
      fail(ErrorKind::argument,
           "the loss must be one tensor, but got " + std::to_string(results.size()));
    ops::require_real(results[0]);
    if (results[0].rank() != 0)
      fail(ErrorKind::shape, "the loss must have no dimensions, but got " + describe(results[0]));
    one = to_tensor(expr_of(results[0]).like(1));
  }
  return {results[0], recording.pull_back({one})};
}

Vjp detail::vjp(const Function::Body& body, const std::vector<Tensor>& inputs, Location where) {
  const auto recording = std::make_shared<const Recording>("vjp", body, inputs, where);
  return {recording->results(), [recording](const std::vector<Tensor>& gradients) {
            return recording->pull_back(gradients);
          }};
}

Tensor stop_gradient(const Input& x) {
  const OpScope scope("stop_gradient", x);
  return to_tensor(apply(prim::stop_gradient, expr_of(x)));
}

std::vector<Tensor> detail::custom_gradient(const Function::Body& body, const GradientRule& rule,
                                            const std::vector<Tensor>& inputs, Location where) {
  std::vector<ValueRef> given;
  std::vector<Tensor> constants;
  {
    const OpScope scope("custom_gradient", inputs, where);
    if (!rule) fail(ErrorKind::argument, "the rule is empty");
    given = values_of(inputs);
    for (const Tensor& input : tensors_of(given)) constants.push_back(stop_gradient(input));
  }
  const std::vector<Tensor> results = body(constants);

  const OpScope scope("custom_gradient", inputs, where);
  // What the body has read from outside gets its gradient in the usual way, through these.
  Tape::Entry entry{values_of(results)};
  std::vector<ValueRef> outputs;
  for (const ValueRef& result : entry.inputs) {
    std::vector<ValueRef> operands = given;
    operands.insert(operands.begin(), result);
    outputs.push_back(record::record_node(prim::custom_gradient, std::move(operands)));
    entry.outputs.push_back(outputs.back().get());
  }
  entry.inputs.insert(entry.inputs.end(), given.begin(), given.end());
  entry.pullback = [=](Cotangents cotangents) {
    std::array<std::vector<Tensor>, 3> arguments;
    {
      const OpScope inner("custom_gradient", where);
      arguments = {tensors_of(given), tensors_of(outputs), gradients_for(outputs, cotangents)};
    }
    const std::vector<Tensor> gradients = rule(arguments[0], arguments[1], arguments[2]);
    const OpScope inner("custom_gradient", where);
    std::ranges::copy(cotangents_for(given, gradients), std::back_inserter(cotangents));
    return cotangents;
  };
  // The entry comes after its nodes, and so takes their cotangents before any rule sees them.
  for (const auto* taping = record::context().tapes; taping != nullptr;
       taping = taping->enclosing()) {
    if (taping->tape().trace() == record::current_trace()) taping->tape().add(entry);
  }
  return tensors_of(outputs);
}

}  // namespace lt
