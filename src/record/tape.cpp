#include "record/tape.h"

#include <algorithm>

#include "ir/primitives/collective.h"
#include "ir/primitives/differentiation.h"
#include "record/effects.h"
#include "record/evaluate.h"
#include "record/trace.h"

namespace lt::record {

Tape::Tape() : trace_(current_trace()) {}

void Tape::watch(ValueRef value) {
  followed_.insert(value.get());
  if (value->tape_owner() == nullptr) value->set_tape_owner(owner_);
  watched_.push_back(std::move(value));
}

void Tape::add(Entry entry) {
  if (!entry.communicates &&
      std::ranges::none_of(entry.inputs, [&](const ValueRef& input) { return follows(*input); }))
    return;
  if (entry.node) {
    followed_.insert(entry.node.get());
    entry.node->set_tape_owner(owner_);
  }
  followed_.insert(entry.outputs.begin(), entry.outputs.end());
  entries_.push_back(std::move(entry));
}

std::vector<Tape::Entry> Tape::take_from(std::size_t position) {
  const auto first = entries_.begin() + static_cast<std::ptrdiff_t>(position);
  std::vector<Entry> taken(std::make_move_iterator(first), std::make_move_iterator(entries_.end()));
  entries_.erase(first, entries_.end());
  return taken;
}

bool is_followed(const Value& value) {
  for (const TapeScope* scope = context().tapes; scope != nullptr; scope = scope->enclosing()) {
    if (scope->tape().follows(value)) return true;
  }
  return false;
}

void add_to_tapes(const ValueRef& node) {
  const ir::Operation& operation = node->operation();
  if (operation.op == prim::stop_gradient || operation.defines_symbol() ||
      !(operation.has_results() || is_floating(operation.type.dtype)))
    return;
  const std::vector<ValueRef> inputs = node->contents().inputs;
  for (const TapeScope* scope = context().tapes; scope != nullptr; scope = scope->enclosing()) {
    Tape& tape = scope->tape();
    const bool follows =
        std::ranges::any_of(inputs, [&](const ValueRef& input) { return tape.follows(*input); });
    const bool communicates = tape.trace() == current_trace() && ir::communicates(operation);
    if (!(communicates ? holds_on_any_rank(follows, node->site()) : follows)) continue;
    if (!is_visible(tape.trace()))
      fail(ErrorKind::trace,
           "lt::compile would freeze a tensor whose gradient is wanted: pass it as an argument");
    if (tape.trace() != current_trace()) continue;
    // The host may have changed its memory by the time that the gradient reads these.
    for (const ValueRef& input : inputs) {
      if (input->reads_external() && !context().is_tracing()) evaluate({input});
    }
    tape.add({.inputs = inputs, .node = node, .communicates = communicates});
  }
}

void require_own_thread(const Value& value) {
  const Context* owner = value.tape_owner() != nullptr ? value.tape_owner()->load() : nullptr;
  if (owner == nullptr || owner == &context()) return;
  fail(ErrorKind::unsupported,
       "another thread is taking this tensor's gradient, which would miss what this one does: "
       "pass on its stop_gradient, or take a gradient on each thread");
}

void require_unfollowed(const Value& value, std::string_view what) {
  if (!is_followed(value)) return;
  fail(ErrorKind::unsupported,
       "no gradient passes through " + std::string(what) + ": use stop_gradient if none is wanted");
}

}  // namespace lt::record
