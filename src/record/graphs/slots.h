#pragma once

#include <unordered_map>

#include "base/function_ref.h"
#include "ir/graph/graph.h"
#include "record/value.h"

namespace lt::record {

/// Turns the symbols of recorded nodes into slots. In lazy code it does the same for the caller's
/// scalars and offsets, so that a graph which differs only in those finds the same plan.
class SlotAssigner {
 public:
  /// Adds a slot and gives its position. It is for a symbol, or if that is null for a number.
  using NewSlot =
      FunctionRef<std::int64_t(const ir::Factor* symbol, std::int64_t number, ir::Range)>;

  explicit SlotAssigner(NewSlot new_slot) : new_slot_(new_slot) {}

  /// With a slot for each symbol.
  Dim size(const Dim& size);
  /// For a node whose sizes have slots already, and whose inputs are in `graph`. `offset` is that
  /// of a view or a write as it was recorded, with any numbers that may be used in its place.
  void assign_arguments(ir::Node& node, const Provenance& provenance, const Dim& offset,
                        const ir::Graph& graph);

 private:
  struct KnownOffset {
    ir::Layout layout;
    Dim symbolic;
  };

  Dim number(std::int64_t value, ir::Range range);
  Dim offset(std::uint64_t tensor, const ir::Layout& layout, const Dim& known,
             const ir::Node& storage);
  Dim offset_by_dimension(const ir::Layout& layout, const Shape& storage);

  NewSlot new_slot_;
  std::unordered_map<std::uint64_t, KnownOffset> by_tensor_;
  std::unordered_map<std::int64_t, Dim> by_symbol_;
};

}  // namespace lt::record
