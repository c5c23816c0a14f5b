#pragma once

// What recording asks of the runtime, which defines these in runtime/lazy/evaluate.cpp.

#include <cstdint>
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

}  // namespace lt::record
