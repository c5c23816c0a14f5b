// Sequences and optionals, which exist only inside a graph.

#include "onnx/operators/sequence.h"
#include "onnx/operators/common.h"
#include "onnx/size_arithmetic.h"

namespace lt::onnx {
namespace {

const Sequence& sequence_in(const Call& call) {
  if (!call.value(0).sequence) fail(ErrorKind::type, "the first input must be a sequence");
  return *call.value(0).sequence;
}

Dim length_of(const Sequence& sequence) {
  return sequence.stacked.defined() ? sequence.stacked.dim(0) : sequence.items.size();
}

Tensor stacked(const Sequence& sequence) {
  return sequence.stacked.defined() ? sequence.stacked : stack(sequence.items);
}

/// Input `i` as a place from 0 to `last`.
Dim position_in(const Call& call, std::size_t i, const Dim& last) {
  const Dim given = call.size(i);
  const Dim position = given + length_of(sequence_in(call)) * min(max(-given, 0), 1);
  frontend::require_equal(position, min(max(position, 0), last),
                          "the position must be the nearest one in the sequence");
  return position;
}

Values empty(const Call& /*call*/) { return Value(Sequence()); }
Values constructed(const Call& call) { return Value(Sequence{call.tensors()}); }

Values length(const Call& call) {
  const Dim count = length_of(sequence_in(call));
  Value value(full({}, count));
  set_numbers(value, {Number::whole(count, /*is_size=*/true)});
  return value;
}

Values item(const Call& call) {
  const Sequence& sequence = sequence_in(call);
  const Dim position = position_in(call, 1, max(length_of(sequence) - 1, 0));
  return position.is_constant() && !sequence.items.empty() ? sequence.items[position.value()]
                                                           : stacked(sequence)[position];
}

Values inserted(const Call& call) {
  Sequence sequence = sequence_in(call);
  const Dim position =
      call.has(2) ? position_in(call, 2, length_of(sequence)) : length_of(sequence);
  if (!sequence.stacked.defined() && position.is_constant()) {
    sequence.items.insert(sequence.items.begin() + position.value(), call[1]);
    return Value(std::move(sequence));
  }
  const Tensor all = stacked(sequence);
  return Value(Sequence{
      {},
      call.has(2) ? cat({all.slice(0, {}, position), call[1].unsqueeze(0), all.slice(0, position)})
                  : appended(all, call[1])});
}

Values erased(const Call& call) {
  Sequence sequence = sequence_in(call);
  const Dim last = max(length_of(sequence) - 1, 0);
  const Dim position = call.has(1) ? position_in(call, 1, last) : last;
  if (!sequence.items.empty() && position.is_constant()) {
    sequence.items.erase(sequence.items.begin() + position.value());
    return Value(std::move(sequence));
  }
  const Tensor all = stacked(sequence);
  return Value(Sequence{{}, cat({all.narrow(0, 0, position), all.slice(0, position + 1)})});
}

Values split_up(const Call& call) {
  const Tensor x = call[0];
  const std::int64_t axis = axis_in(call.integer("axis", 0), x.rank());
  if (call.has(1) && call[1].rank() > 0)
    return Value(Sequence{x.split_with_sizes(call.counts(1), axis)});
  const Dim size = call.has(1) ? call.count(1) : 1;
  // The standard ignores keepdims beside a size, but exporters write `unbind` as a size of 1
  // without it.
  const bool keeps = call.flag("keepdims", true) || !surely_equal(size, 1);
  if (!frontend::is_tracing() || (x.dim(axis) / size).is_constant())
    return Value(Sequence{keeps ? x.split(size, axis) : x.unbind(axis)});
  return Value(
      Sequence{{}, moved(keeps ? x.unflatten(axis, {x.dim(axis) / size, size}) : x, axis, 0)});
}

Values concatenated(const Call& call) {
  const Sequence& sequence = sequence_in(call);
  const std::int64_t given = call.integer("axis");
  if (!sequence.stacked.defined())
    return call.flag("new_axis") ? stack(sequence.items, given) : cat(sequence.items, given);
  if (call.flag("new_axis")) return moved(sequence.stacked, 0, given);
  const std::int64_t axis = axis_in(given, sequence.stacked.rank() - 1);
  return moved(sequence.stacked, 0, axis).flatten(axis, axis + 1);
}

Values mapped(const Call& call) {
  const Graph& body = call.graph("body");
  std::vector<Sequence> results(body.outputs.size());
  for (std::int64_t i = 0; i < length_of(sequence_in(call)).value(); ++i) {
    Values arguments = call.inputs();
    for (Value& argument : arguments) {
      if (!argument.sequence) continue;
      frontend::require_equal(length_of(*argument.sequence), length_of(sequence_in(call)),
                              "the sequences must have one length");
      argument = argument.sequence->stacked.defined() ? argument.sequence->stacked[i]
                                                      : argument.sequence->items[i];
    }
    const Values items = call.run(body, arguments);
    for (std::size_t k = 0; k < items.size(); ++k)
      results[k].items.push_back(call.tensor_of(items[k]));
  }
  Values sequences(results.begin(), results.end());
  return sequences;
}

Values optional(const Call& call) { return call.has(0) ? call.value(0) : Value(); }
Values element(const Call& call) { return call.value(0); }

Values has_element(const Call& call) {
  Value value(full({}, call.has(0)));
  set_numbers(value, {Number::whole(call.has(0) ? 1 : 0)});
  return value;
}

constexpr std::array kOperators = {
    Operator{"ConcatFromSequence", concatenated, "axis new_axis"},
    Operator{"Optional", optional, "type"},
    Operator{"OptionalGetElement", element},
    Operator{"OptionalHasElement", has_element},
    Operator{"SequenceAt", item},
    Operator{"SequenceConstruct", constructed},
    Operator{"SequenceEmpty", empty, "dtype"},
    Operator{"SequenceErase", erased},
    Operator{"SequenceInsert", inserted},
    Operator{"SequenceLength", length},
    Operator{"SequenceMap", mapped, "body", false},
    Operator{"SplitToSequence", split_up, "axis keepdims"},
};

}  // namespace

Tensor appended(const Tensor& items, const Tensor& item) {
  require_rank(items, item.rank() + 1);
  const Dim has_any = min(items.dim(0), 1);
  for (std::int64_t i = 0; i < item.rank(); ++i)
    frontend::require_equal(
        items.dim(i + 1) * has_any, item.dim(i) * has_any,
        "unless the model is called lazily, the tensors that a loop collects must have one shape");
  return cat({items.reshape(joined({items.dim(0)}, item.shape())), item.unsqueeze(0)});
}

std::span<const Operator> sequence_operators() { return kOperators; }

}  // namespace lt::onnx
