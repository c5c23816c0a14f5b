#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <memory>
#include "ir/graph/data_check.h"
#include "ir/graph/device_id.h"
#include "ir/graph/parameter.h"
#include "ir/graph/size_check.h"
#include "ir/plan/kernel.h"

namespace lt::ir {

using BufferId = std::int32_t;
inline constexpr BufferId kNoBuffer = -1;

/// A write of up to this size to a caller's buffer can always be undone, which costs about as much
/// as a launch.
inline constexpr std::int64_t kAlwaysSavedBytes = 64 << 10;

/// One of a launch's buffers.
struct Access {
  BufferId buffer = kNoBuffer;
  bool written = false;
  /// For a written buffer: another whose contents it must begin with.
  BufferId starts_as = kNoBuffer;
  /// For a written buffer: those whose memory it could take, since each of their elements is read
  /// only just before the same element of this one is written.
  std::vector<BufferId> may_replace{};
  /// Whether `may_replace` has the parameter of which this is the new value, and only that.
  bool replaces_parameter = false;
};

/// Why a kernel's result goes to memory, and its reader is another kernel.
struct FusionBoundary {
  enum class Reason : std::uint8_t {
    result,        ///< The caller wants it.
    whole,         ///< The reader is no loop, and needs all of it.
    shared,        ///< Several kernels read it, or one at several places.
    repeated,      ///< The reader would compute each element many times.
    other_row,     ///< It is a reduction, and the reader does not run along that row.
    rows,          ///< It is finished in tiles, and the reader needs whole rows.
    reordered,     ///< It is finished in tiles, and the reader takes it in another order.
    own_kernel,    ///< It is a large primitive, and its device gives it no epilogue.
    reshaped,      ///< The reader has another shape, and would divide indices in each lane.
    epilogue,      ///< It is the epilogue of a large primitive, as its reader could not be.
    full,          ///< The reader is as large as a loop may be.
    before_write,  ///< It reads what is overwritten before the reader runs.
    distant,   ///< The reader runs much later, and its larger operands would be held until then.
    in_place,  ///< The reader overwrites an argument, which only a plain loop does.
    write,     ///< It changes part of a tensor.
  };

  Reason reason = Reason::result;
  Origin reader{};
};

/// What `explain`, dumps and profiles say about a step.
struct DebugInfo {
  std::vector<Origin> origins;  ///< Of the nodes that it computes, in order.
  TensorType result;
  FusionBoundary boundary;
};

/// The elements that a step changes in a buffer that it overwrites.
struct Footprint {
  int access = 0;
  DType dtype = f32;
  /// For a scatter, only the sizes count: the number of runs, and their length.
  Layout layout;
  /// For a scatter, the access that has the positions.
  std::optional<int> positions{};
};

/// For a step on a device with 32-bit indices whose sizes have no bound: what it runs on the CPU
/// instead, when one of them is too large. That kernel has the step's accesses and checks.
struct OversizeFallback {
  std::vector<Dim> sizes;  ///< The step's own kernel can run if each of these fits 32 bits.
  Kernel kernel;
  std::vector<Dim> arguments;
};

struct Plan;

struct Step {
  Action action = Action::launch;
  DeviceId device = kCpu;
  /// What is launched. For any other action it only describes the operands, results and attributes.
  /// Steps with equal kernels may share one.
  std::shared_ptr<const Kernel> kernel;
  std::vector<Access> accesses;
  std::vector<Dim> arguments;
  std::vector<DataCheck> checks;
  Origin origin{};
  DebugInfo debug_info;

  /// The slot that the step fills, if it is not a constant.
  Dim defined_slot = 0;
  /// The plan of each body. See `passes::plan_bodies` for their parameters and outputs.
  std::vector<std::shared_ptr<Plan>> bodies{};
  std::shared_ptr<const OversizeFallback> oversize{};
  /// That of an update or a scatter. After memory planning, one for each parameter that the step
  /// overwrites.
  std::vector<Footprint> footprints{};

  // Set by memory planning.
  std::vector<BufferId> allocate{};  ///< Before the launch.
  std::vector<BufferId> release{};   ///< After it.
};

/// A node that its device has left to the CPU.
struct Fallback {
  Origin origin{};
  std::string reason;
};

struct Transfer {
  TensorType type;
  DeviceId from = kCpu, to = kCpu;
  Origin origin{};  ///< Of the fallback that it serves, or of the caller's own move.
};

/// A graph, ready to run. The first buffers are its parameters, in order.
struct Plan {
  std::vector<SizeCheck> checks;
  std::vector<Parameter> parameters;
  std::vector<Dim> buffer_bytes;
  std::vector<DeviceId> buffer_devices;  ///< `kAnyDevice` for a parameter that is not read.
  std::vector<Step> steps;
  std::vector<BufferId> outputs;
  std::vector<BufferId> held;         ///< For each of `Graph::held`, or `kNoBuffer`.
  std::vector<BufferId> overwritten;  ///< The parameters that the plan destroys.
  std::vector<Fallback> fallbacks;    ///< With those of its bodies, like the transfers.
  std::vector<Transfer> transfers;
  /// If set, this runs once, on the CPU, before the plan's first run. It takes the graph's
  /// parameters, and its outputs are the constant parameters that follow those.
  std::shared_ptr<Plan> setup{};
};

}  // namespace lt::ir
