#pragma once

#include <optional>

#include "record/random_stream.h"
#include "runtime/execution/program.h"
#include "runtime/execution/transaction.h"

namespace lt::runtime {

/// The contents of one of a plan's buffers.
struct Storage {
  device::BufferRef buffer;
  /// In bytes. Only a parameter on the CPU may have one, and must then be copied to be overwritten.
  std::size_t offset = 0;
};

/// Memory of the caller's for one of the plan's results. The result is computed there only if
/// nothing can fail once that has begun.
struct Destination {
  ir::BufferId id;
  device::BufferRef buffer;
  std::int64_t bytes;
  bool* lost;  ///< As for `Transaction::add`.
  bool is_used = false;
};

/// One run of a program.
struct Run {
  /// The parameters on entry. On return, the plan's results too, by their `BufferId`.
  std::vector<Storage> storage;
  std::span<std::int64_t> slots;  ///< The plan fills those that its steps define.
  record::Sites site;
  /// Is called just before the plan begins to overwrite a parameter, and adds its buffer to the
  /// transaction unless nobody else sees it. False asks for a copy instead.
  std::function<bool(ir::BufferId, device::Buffer&)> claim;
  Transaction* transaction;
  int threads = 1;
  bool is_strict = false;  ///< Whether a fallback that only the run finds out about is an error.
  /// Whether it is all of a call with collectives, so that it waits for the other ranks to succeed.
  bool finishes_together = false;
  /// Whether the caller has yet to allocate or check something when the run has ended.
  bool may_fail_later = false;
  std::span<Destination> destinations{};
  record::Streams streams{};  ///< What `prim::reserve` draws from.
  /// Set if the run has failed as every other would: the origin of the node that has met bad data
  /// or a missing LAPACK, or that is larger than all the memory there is.
  std::optional<ir::Origin> refusing_origin{};
  /// That node would fit if the host raised its memory limit.
  bool is_over_limit = false;
};

/// Throws if the running call has been asked to stop.
void fail_if_stopped();

/// Returns when every device has finished.
void execute(const Program& program, Run& run);

}  // namespace lt::runtime
