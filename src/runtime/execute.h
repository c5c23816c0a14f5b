#pragma once

#include <stop_token>

#include "runtime/program.h"

namespace lt::runtime {

/// The contents of one of a plan's buffers.
struct Storage {
  device::BufferRef buffer;
  /// In bytes. Only a parameter on the CPU that is not overwritten may have one.
  std::size_t offset = 0;
};

/// Memory of the caller's that one of the plan's buffers should use, if it is large enough.
struct Destination {
  ir::BufferId id;
  device::BufferRef buffer;
  std::int64_t bytes;
  bool is_used = false;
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
  const std::stop_token* stop = nullptr;
  std::span<Destination> destinations{};
};

/// Returns when every device has finished.
void execute(const Program& program, Run& run);

}  // namespace lt::runtime
