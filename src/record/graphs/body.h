#pragma once

// Tracing the bodies of `cond`, `while_loop` and `scan`, and making one node of them.

#include <lt/compile.h>

#include <exception>
#include <optional>
#include <vector>

#include "ir/primitives/control_flow.h"
#include "record/graphs/snapshot.h"
#include "record/trace.h"

namespace lt::record {

struct TracedBody {
  /// Whether the size mentions a symbol that the body itself defines.
  bool is_local(const Dim& size) const;
  /// Throws what has ended the trace, as an error of the code around the body.
  [[noreturn]] void rethrow() const;

  std::vector<ValueRef> outputs;
  /// For each varying size of the node, what this body gives. Whoever has traced it fills this in.
  std::vector<Dim> sizes;
  /// Set if a size check has failed for certain. The body then has no outputs, and raises that
  /// error if it ever runs.
  std::exception_ptr failure;

  TraceLog log;
  std::optional<Snapshot> snapshot;
};

/// A size that differs between the branches or the turns.
struct VaryingSize {
  Dim symbol;   ///< As the bodies have it.
  Dim initial;  ///< In the first turn of a loop.
};

/// One node with bodies, while it is being recorded.
class BodyRecorder {
 public:
  /// `call` is the user's branch or loop. Operators inside a body keep their own names and lines.
  BodyRecorder(Site call, ir::DeviceId device) : call_(std::move(call)), device_(device) {}

  /// Calls `body` with a tensor of each type, and then a copy of each of `outer`.
  TracedBody trace(const Function::Body& body, std::span<const ir::TensorType> parameters,
                   std::span<const Tensor> outer = {});

  /// Records the node, and returns its results that are tensors. `flow` needs all but its bodies
  /// and slots. What the bodies read from outside follows `operands`. `types` may mention the
  /// symbols of `varying`.
  std::vector<Tensor> finish(ir::Op op, ir::ControlFlow flow, std::vector<ValueRef> operands,
                             std::span<const TracedBody> bodies,
                             std::span<const VaryingSize> varying,
                             std::vector<ir::TensorType> types);

 private:
  Site call_;
  ir::DeviceId device_;
  /// The generators that the bodies draw from. Inside another trace, that one's table is used.
  StreamTable streams_;
};

}  // namespace lt::record
