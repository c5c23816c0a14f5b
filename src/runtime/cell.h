#pragma once

#include <memory>
#include <optional>

#include "runtime/trace.h"
#include "runtime/value.h"

namespace lt::runtime {

/// What views share. A read captures the value of that moment; a write installs a new one.
///
/// An external cell keeps its elements in memory that the host can reach. Its value is always
/// ready, and only views rest on it, which are noted as derived. They are evaluated, into buffers
/// of their own, before a write lands.
struct Cell {
  bool is_external() const { return memory.has_value(); }
  void make_external(std::shared_ptr<std::byte> at);

  /// The rest is for external cells.
  void evaluate_readers() const;
  /// Evaluates the write, whose first operand is yet to be added, and leaves its result in the
  /// memory.
  void land(ir::Operation write, std::vector<ValueRef> operands, Provenance provenance,
            bool replaces_all);
  /// Copies a ready value of the cell's size into the memory, unless it is there.
  void land(const ValueRef& ready);

  ValueRef value;
  TraceId trace = 0;
  ir::DeviceId device = ir::kCpu;
  bool read_only = false;
  bool lost = false;  ///< A call has failed after it had begun to change the elements.
  std::optional<std::shared_ptr<std::byte>> memory{};
};

[[noreturn]] void fail_lost();

}  // namespace lt::runtime
