#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/device_id.h"
#include "ir/kernel.h"
#include "ir/parameter.h"
#include "ir/size_check.h"

namespace lt::ir {

using BufferId = std::int32_t;
inline constexpr BufferId kNoBuffer = -1;

/// What an LT_OP_CHECK, or the failure of a large primitive, stands for.
struct DataCheck {
  enum class Kind : std::uint8_t {
    index,
    divisor,
    weights,
    count,
    singular,
    indefinite,
    made_nan,
    given_nan
  };

  Kind kind = Kind::index;
  Dim limit = 0;  ///< The size that an index must stay below.
  int origin = 0;
};

/// One of a launch's buffers.
struct Access {
  BufferId buffer = kNoBuffer;
  bool written = false;
  /// For a written buffer: another whose contents it must begin with.
  BufferId starts_as = kNoBuffer;
  /// For a written buffer: those whose memory it could take, since each of their elements is read
  /// only just before the same element of this one is written.
  std::vector<BufferId> may_replace{};
};

/// Why a kernel's result goes to memory, and its reader is another kernel.
struct Stop {
  enum class Reason : std::uint8_t {
    result,        ///< The caller wants it.
    whole,         ///< The reader is no loop, and needs all of it.
    shared,        ///< Several kernels read it, or one at several places.
    repeated,      ///< The reader would compute each element many times.
    other_row,     ///< It is a reduction, and the reader does not run along that row.
    rows,          ///< It is a product, finished in tiles, and the reader needs whole rows.
    reordered,     ///< It is a product, and the reader does not take its elements in order.
    own_kernel,    ///< It is a large primitive, which takes no epilogue.
    full,          ///< The reader is as large as a loop may be.
    before_write,  ///< It reads what is overwritten before the reader runs.
    write,         ///< It changes part of a tensor.
  };

  Reason reason = Reason::result;
  int reader = 0;  ///< An origin.
};

/// What a step is, for telling the user.
struct Story {
  std::vector<int> origins;  ///< Of the nodes that it computes, in order.
  TensorType result;
  Stop stop;
};

/// The elements that an update or a scatter changes in the buffer of its first access that is
/// written.
struct Footprint {
  DType dtype = f32;
  /// For a scatter, only the number of elements counts.
  Layout layout;
  /// For a scatter, the access that has the positions.
  std::optional<int> positions{};
};

struct Step {
  /// The last two need no kernel. Their accesses are the result and then the operand.
  enum class Action : std::uint8_t { launch, measure, transfer };

  Action action = Action::launch;
  DeviceId device = kCpu;
  Kernel kernel;
  std::vector<Access> accesses;
  std::vector<Dim> arguments;
  std::vector<DataCheck> checks;
  int origin = 0;
  Story story;

  /// For a `measure`: the slot that its operand fills.
  Dim measured = 0;

  /// After memory planning, only a step that overwrites a parameter has one.
  std::optional<Footprint> footprint{};

  // Set by memory planning.
  std::vector<BufferId> allocate{};  ///< Before the launch.
  std::vector<BufferId> release{};   ///< After it.
};

/// A node that its device has left to the CPU.
struct Fallback {
  int origin = 0;
  std::string reason;
};

struct Transfer {
  TensorType type;
  DeviceId from = kCpu, to = kCpu;
  int origin = 0;  ///< Of the fallback that it serves, or of the caller's own move.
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
  std::vector<Fallback> fallbacks;
  std::vector<Transfer> transfers;
};

}  // namespace lt::ir
