#pragma once

#include "runtime/program.h"

namespace lt::runtime {

/// The contents of one of a plan's buffers.
struct Storage {
  device::BufferRef buffer;
  /// In bytes. Only a parameter on the CPU that is not overwritten may have one.
  std::size_t offset = 0;
};

/// One run of a program.
struct Run {
  /// The parameters on entry. On return, the plan's results too, by their `BufferId`.
  std::vector<Storage> storage;
  std::span<std::int64_t> slots;  ///< The plan fills those that it measures.
  Sites site;
  /// Is called just before the plan begins to overwrite a parameter. False asks for a copy instead.
  std::function<bool(ir::BufferId)> claim;
  int threads = 1;
};

/// Returns when every device has finished.
void execute(const Program& program, Run& run);

}  // namespace lt::runtime
