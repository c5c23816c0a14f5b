#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "device/driver.h"
#include "ir/graph.h"
#include "ir/plan.h"
#include "runtime/settings.h"
#include "runtime/site.h"

namespace lt::runtime {

/// The contents of one of a plan's buffers.
struct Storage {
  device::BufferRef buffer;
  std::size_t offset = 0;  ///< In bytes. Only a parameter that is not overwritten may have one.
};

/// One run of a program.
struct Run {
  /// The parameters on entry. On return, the plan's results too, by their `BufferId`.
  std::vector<Storage> storage;
  std::span<std::int64_t> slots;  ///< The plan fills those that it measures.
  /// Gives the user's call behind an origin.
  std::function<const Site&(int)> site;
  /// Is called just before the plan begins to overwrite a parameter. False asks for a copy instead.
  std::function<bool(ir::BufferId)> claim;
  int threads = 1;
};

/// A graph compiled for a target. Immutable, so any number of threads may run it.
class Program {
 public:
  Program(const ir::Graph& graph, const Target& target);

  const ir::Plan& plan() const { return plan_; }
  const device::Driver& driver() const { return *driver_; }
  void execute(Run& run) const;

  /// The most memory that a run allocates and has in use at once, with each slot at its bound.
  double most_bytes(int threads) const;

 private:
  void prepare_buffers(const ir::Step& step, Run& run, std::vector<ir::BufferId>& unclaimed) const;

  void measure(const ir::Step& step, Run& run) const;

  const device::Driver* driver_;
  ir::Plan plan_;
  std::vector<std::shared_ptr<const device::Executable>> kernels_;  ///< For each step.
  std::vector<std::size_t>
      checked_after_;  ///< For each size check, how many steps it must wait for.
};

/// A buffer of its own with the first `bytes` of `from`.
device::BufferRef copy_of(const device::Driver& driver, const Storage& from, std::int64_t bytes);

}  // namespace lt::runtime
