#pragma once

#include <cstdint>
#include <memory>

#include "record/trace.h"
#include "record/value.h"

namespace lt::record {

/// What views share. A read captures the value of that moment; a write installs a new one.
///
/// An external cell keeps its elements in memory that the host can reach, and one value over that
/// memory for good. `record/external.h` has what it does in place of the above.
struct Cell {
  bool is_external() const { return memory != nullptr; }

  ValueRef value;
  TraceId trace = kLazy;
  ir::DeviceId device = ir::kCpu;
  std::uint64_t maker = 0;  ///< The serial number of the call that made it.
  bool read_only = false;
  bool lost = false;  ///< A device has failed in the middle of a write to its external memory.
  std::shared_ptr<std::byte> memory{};
};

[[noreturn]] inline void fail_lost() {
  fail(ErrorKind::value,
       "the tensor's elements were lost when its device failed in the middle of a write");
}

}  // namespace lt::record
