#pragma once

// Primitives with bodies. A body reads nothing from outside: whatever the user's code has captured
// has become an operand of the node, or one of its `slots`. Parameter i of each body is operand i.
//
// The results are the tensors, and then a 0-d i64 for each *varying size*: one that differs between
// the branches, or from turn to turn. Those are the first slots of the bodies. Outside the node,
// each is a symbol that a `measure` of its result defines.

#include "ir/graph/graph.h"

namespace lt::ir {

struct ControlFlow {
  std::vector<BodyRef> bodies;
  /// The value of each of the bodies' slots when the node starts.
  std::vector<Constant> slots;
  std::int64_t tensors = 0;        ///< How many results are tensors.
  std::int64_t varying_sizes = 0;  ///< How many follow them.
  std::int64_t state = 0;          ///< How many operands a loop carries from turn to turn.
  std::int64_t sequences = 0;      ///< How many operands after those a scan takes a slice of.
  Dim turns = 0;                   ///< Of a scan.
  auto fields() {
    return ir::fields({{"bodies", &bodies},
                       {"slots", &slots},
                       {"tensors", &tensors},
                       {"varying_sizes", &varying_sizes},
                       {"state", &state},
                       {"sequences", &sequences},
                       {"turns", &turns}});
  }
};

inline bool has_bodies(Action action) {
  return action == Action::cond || action == Action::while_loop || action == Action::scan;
}
inline bool has_bodies(const Operation& operation) { return has_bodies(operation.op->action); }

/// The node itself, and those of its bodies.
std::int64_t node_count(const Operation& operation);

}  // namespace lt::ir

namespace lt::prim {

/// (flag, captured...): the outputs of the first body if the 0-d boolean is true, and else those of
/// the second.
extern const ir::Primitive cond;
/// (state..., captured...): while the first body gives true, the second gives the next state.
extern const ir::Primitive while_loop;
/// (state..., sequences..., captured...): the body runs once for each index along the first
/// dimension of the sequences, whose parameters are the slices at that index. It gives the next
/// state, and then tensors that the node stacks.
extern const ir::Primitive scan;

}  // namespace lt::prim
