#pragma once

// Sizes that come from data. Each is a symbol that a `measure` node defines. A trace computes all
// of its measures on each call. In lazy code the symbol itself leads to the node, so whatever
// mentions the symbol depends on it.

#include <lt/dim.h>
#include <string>

#include <functional>

#include "record/value.h"

namespace lt::record {

class Trace;

/// What the symbol of a plan's measure is called, after `earlier` others.
inline std::string measure_name(std::size_t earlier) {
  return earlier == 0 ? "n" : "n" + std::to_string(earlier + 1);
}

/// A new symbol for the value of the 0-d i64 `size`. Evaluating it throws unless it is in `range`.
Dim measure(ValueRef size, ir::Range range);

/// A symbol that stands for `size` in the trace, and that each run works out once. Asking twice
/// gives one symbol. The run fails if the size is negative.
Dim abbreviate(Trace& trace, const Dim& size);

/// The upper bound to give a size from data that is at most `most`.
std::int64_t bound_from(const Dim& most);

/// How many elements of `mask` are true. Asking twice gives one symbol, so that tensors filtered by
/// one mask are known to match.
Dim count_of(const ValueRef& mask);

/// Calls `visit` with the node behind each symbol of `size` that lazy code has yet to evaluate.
void for_each_pending_measure(const Dim& size, const std::function<void(const ValueRef&)>& visit);

/// Throws unless a size read from a tensor is in its range.
void check_measured(const Site& site, std::int64_t size, ir::Range range);

}  // namespace lt::record
