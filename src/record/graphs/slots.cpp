#include "record/graphs/slots.h"

#include <algorithm>

#include "base/integer.h"
#include "ir/primitives/structural.h"

namespace lt::record {

Dim SlotAssigner::size(const Dim& size) {
  return ir::substitute(size, [&](const ir::Factor& factor) -> std::optional<Dim> {
    if (!factor.is_symbol()) return std::nullopt;
    const auto [entry, fresh] = by_symbol_.try_emplace(factor.id);
    if (fresh)
      entry->second =
          ir::slot_symbol(new_slot_(&factor, 0, factor.range), factor.range, factor.name);
    return entry->second;
  });
}

Dim SlotAssigner::number(std::int64_t value, ir::Range range) {
  return range.min == range.max ? value : ir::slot_symbol(new_slot_(nullptr, value, range), range);
}

void SlotAssigner::assign_arguments(ir::Node& node, const Provenance& provenance, const Dim& offset,
                                    const ir::Graph& graph) {
  if (node.attributes.has_arguments()) {
    node.attributes = node.attributes.with_arguments(
        [&](std::int64_t bits, ir::Range range) { return number(bits, range); });
  }
  if (provenance.tensor == 0) return;
  ir::Layout layout =
      layout_of(node, node.op == prim::view ? node.type.shape : graph[node.inputs[1]].type.shape);
  Dim slotted = this->offset(provenance.tensor, layout, offset, graph[node.inputs[0]]);
  if (!ir::same(slotted, layout.offset))
    node.attributes = ir::Strides{std::move(layout.strides), std::move(slotted)};
}

/// Uses of one tensor share a slot, so the compiler sees that `x[i] += 1` reads what it writes.
Dim SlotAssigner::offset(std::uint64_t tensor, const ir::Layout& layout, const Dim& known,
                         const ir::Node& storage) {
  const Shape& stored = storage.type.shape;
  const Dim room = ir::product(stored) - 1 - reach(layout);
  if (room.max() <= 0 || ir::same(ir::product(layout.sizes), 0)) return 0;
  bool fixed = std::ranges::all_of(stored, &Dim::is_constant);
  for_each_size(layout, [&](const Dim& size) { fixed = fixed && size.is_constant(); });
  // Whether a symbolic view has room to move is not known, and most at 0 are mere reshapes.
  if (!known.is_constant() || (!fixed && ir::same(layout.offset, 0))) return layout.offset;
  KnownOffset& last = by_tensor_[tensor];
  if (!ir::same(last.layout.offset, layout.offset) || !ir::same(last.layout.sizes, layout.sizes) ||
      !ir::same(last.layout.strides, layout.strides) || last.symbolic.is_constant()) {
    const bool may_fuse = storage.op != prim::parameter && !storage.op->edits_operand;
    last = {layout, fixed && may_fuse ? offset_by_dimension(layout, stored) : 0};
    if (last.symbolic.is_constant())
      last.symbolic = number(known.value(), {0, fixed ? room.value() : kHighest});
  }
  return last.symbolic;
}

/// A start for each dimension of the storage, bounded so that the view never runs over its end.
/// That lets a loop reach through the view without dividing. 0 if the view is no such box.
Dim SlotAssigner::offset_by_dimension(const ir::Layout& layout, const Shape& storage) {
  const std::vector<Dim> units = ir::row_major(storage).strides;
  const auto digit = [&](const Dim& distance, std::size_t i) {
    return distance.value() / units[i].value() % storage[i].value();
  };
  std::vector<std::int64_t> room;
  for (std::size_t i = 0; i < storage.size(); ++i) {
    room.push_back(storage[i].value() - 1);
    for (std::size_t k = 0; k < layout.sizes.size(); ++k) {
      room[i] -= (layout.sizes[k].value() - 1) * digit(layout.strides[k], i);
    }
    if (digit(layout.offset, i) > room[i]) return 0;
  }
  Dim sum = 0;
  for (std::size_t i = 0; i < storage.size(); ++i) {
    sum = sum + number(digit(layout.offset, i), {0, room[i]}) * units[i];
  }
  return sum;
}

}  // namespace lt::record
