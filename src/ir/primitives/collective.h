#pragma once

#include "ir/graph/operation.h"

namespace lt::ir {

enum class CollectiveKind : std::uint8_t {
  all_reduce,      ///< The sum of all ranks' operands.
  all_gather,      ///< Their rows, one after the other.
  reduce_scatter,  ///< Some rows of their sum. Each rank's begin where the previous rank's end.
  broadcast,       ///< The root's operand.
};
std::string_view name_of(CollectiveKind kind);

struct Collective {
  CollectiveKind kind = CollectiveKind::all_reduce;
  std::int64_t root = 0;
  /// A hash of what the ranks must agree on but the operand no longer shows, such as the shapes of
  /// the tensors in a bucket.
  std::int64_t signature = 0;
  auto fields() {
    return ir::fields({{"kind", &kind}, {"root", &root}, {"signature", &signature}});
  }
};

/// `rows` is the first size of the result, where that differs from the operand's.
Operation collective_operation(const Collective& attributes, const Dim& rows = 0);

/// Whether it is a collective, or has one in a body.
bool communicates(const Operation& operation);

}  // namespace lt::ir

namespace lt::prim {

/// (x) with `Collective`: an exchange with the other ranks of the world.
extern const ir::Primitive collective;

}  // namespace lt::prim
