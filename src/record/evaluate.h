#pragma once

// What recording asks of the runtime, which defines these in runtime/lazy.

#include <cstdint>
#include <span>
#include <vector>

#include "record/random_stream.h"
#include "record/value.h"

namespace lt::record {

enum class Caching : std::uint8_t {
  cached,
  once,  ///< Part of some other compile: neither cached nor counted.
};

/// Gives each value a buffer, in one plan. If it throws, no value has changed, except that the
/// caller's writes whose data it has refused are dropped. `streams` are those that their nodes draw
/// from.
void evaluate(const std::vector<ValueRef>& values, Caching caching = Caching::cached,
              Streams streams = {});

/// An evaluation that the caller has not asked for. If it fails, nothing changes, and the error is
/// left for a later one to report.
bool try_evaluate(const std::vector<ValueRef>& values) noexcept;

/// Of a node that is about to be recorded. 0 if its value could not be much smaller.
double largest_operand_bytes(const ir::Operation& operation, std::span<const ValueRef> inputs);
/// Notes a pending value that is much smaller than an operand, which it keeps alive.
void watch_if_small(const ValueRef& value, double operand_bytes);
/// Lets go of what this thread has noted about values that are no longer pending.
void unwatch_finished() noexcept;
/// Now and then, evaluates those of this thread's that nothing else shares their operand with.
void release_pinned_buffers() noexcept;

}  // namespace lt::record
