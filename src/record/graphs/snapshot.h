#pragma once

#include <span>
#include <vector>

#include "record/value.h"

namespace lt::record {

/// Some values and all that they wait for, as it was at one moment. Other threads may go on
/// evaluating the values themselves.
struct Snapshot {
  struct Entry {
    ValueRef value;
    std::vector<int> inputs{};        ///< Positions of earlier entries.
    device::BufferRef buffer{};       ///< Set if the value needs no computing.
    const Value* fallback = nullptr;  ///< As in `Value::Contents`.
    bool is_dropped = false;
    bool is_outside =
        false;  ///< It is from before the trace `since`, and has not been looked into.
  };

  enum class Reach : std::uint8_t {
    inputs,
    /// Also, as further roots, what an evaluation must or should store on the way: the measures of
    /// symbols, and the results that come with a wanted one.
    evaluation,
  };

  /// Throws if a value that is needed was lost to a failed write.
  explicit Snapshot(std::span<const ValueRef> wanted, Reach reach = Reach::inputs,
                    TraceId since = kLazy);

  /// In the order of recording, with each buffer just before its first reader. That is the same
  /// for every turn of a loop, and has readers before the writes that follow them.
  std::vector<Entry> entries;
  std::vector<int> roots;
};

}  // namespace lt::record
