#include "record/graphs/replay.h"

#include <lt/explain.h>

#include <optional>
#include <unordered_map>

#include "record/effects.h"
#include "record/measure.h"
#include "record/recorder.h"
#include "record/trace.h"

namespace lt::record {
namespace {

/// What takes the place of the symbol that the node defines. Lazy code needs no such node.
Dim defined_lazily(const ir::Node& node, std::span<const ValueRef> operands, Streams streams) {
  if (node.op == prim::measure)
    return measure(operands[0], ir::as_factor(node.defined_symbol())->range);
  if (node.op == prim::define) return node.as<ir::Define>().size;
  const auto& [symbol, stream, count] = node.as<ir::Reserve>();
  return reserve(streams[stream.value()], count);
}

}  // namespace

ValueRef with_shape(ValueRef value, const Shape& shape) {
  if (ir::same(value->type().shape, shape)) return value;
  return record_node(view_operation(ir::row_major(shape)), {std::move(value)});
}

std::vector<ValueRef> replay(const Replay& source, std::vector<Dim>& slots) {
  const auto bound = [&](const Dim& size) { return ir::with_slots(size, slots); };
  const bool is_lazy = !context().is_tracing();
  std::vector<ValueRef> values;
  std::unordered_map<std::uint64_t, std::uint64_t> serials;
  for (ir::Node node : source.graph->nodes) {
    // Each replay makes its calls anew.
    Site site = source.site(node.origin);
    site.serial = serials.try_emplace(site.serial, new_serial()).first->second;
    const SiteScope scope(site);
    const std::optional<Scope> named =
        site.scope ? std::make_optional<Scope>(*site.scope) : std::nullopt;
    std::int64_t defined = -1;
    if (node.defines_symbol()) {
      const ir::Factor& slot = *ir::as_factor(node.defined_symbol());
      defined = slot.id;
      slots[defined] = ir::new_symbol(slot.range, slot.name);
    }
    replace_symbolic(node, bound);
    std::vector<ValueRef> operands;
    operands.reserve(node.inputs.size());
    for (const ir::NodeId input : node.inputs) operands.push_back(values[input]);
    if (node.op == prim::parameter) {
      values.push_back(with_shape(source.parameter(node), node.type.shape));
    } else if (is_lazy && defined >= 0) {
      slots[defined] = defined_lazily(node, operands, source.streams);
      values.emplace_back();
    } else {
      values.push_back(record_again(node, std::move(operands), site));
    }
  }
  for (ir::SizeCheck check : source.graph->checks) {
    const SiteScope scope(source.site(check.origin));
    for_each_size(check, [&](Dim& size) { size = bound(size); });
    require(check);
  }
  std::vector<ValueRef> outputs;
  outputs.reserve(source.graph->outputs.size());
  for (const ir::NodeId id : source.graph->outputs) outputs.push_back(values[id]);
  return outputs;
}

}  // namespace lt::record
