#include "runtime/traced_graph.h"

#include <algorithm>
#include <utility>

#include "runtime/snapshot.h"
#include "runtime/view.h"

namespace lt::runtime {
namespace {

using Entry = Snapshot::Entry;
using ir::OpKind;

/// More random numbers than any call can draw. A larger or a rounder reservation would soon bring
/// the generator's counter back to where it has been.
constexpr std::int64_t kMostDrawn = (std::int64_t{1} << 40) - 100'003;

/// For each entry, whether it can differ between calls.
std::vector<bool> find_varying(const std::vector<Entry>& entries) {
  std::vector<bool> varying;
  for (const Entry& entry : entries) {
    const ir::Operation& operation = entry.value->operation();
    bool varies = !entry.buffer && operation.op == ir::Op::parameter;
    for_each_size(operation, [&](const Dim& size) { varies = varies || ir::is_open(size); });
    varying.push_back(varies ||
                      std::ranges::any_of(entry.inputs, [&](int i) { return varying[i]; }));
  }
  return varying;
}

enum class Role : std::uint8_t { unused, node, constant };

/// What depends on captured tensors alone is a constant, and computed once. Views, widening
/// conversions and values that follow from their index are left: loops get them for free, and a
/// copy would be larger.
std::vector<Role> assign_roles(const Snapshot& snapshot) {
  const std::vector<Entry>& entries = snapshot.entries;
  const std::vector<bool> varying = find_varying(entries);
  std::vector<Role> roles(entries.size(), Role::unused);
  enum Reader : std::uint8_t { kNobody, kLoop, kLargePrimitive };
  std::vector<Reader> reader(entries.size(), kNobody);
  for (const int root : snapshot.roots) reader[root] = kLoop;
  for (std::size_t i = entries.size(); i-- > 0;) {
    if (reader[i] == kNobody) continue;
    roles[i] = Role::constant;
    if (entries[i].buffer) continue;
    const ir::Operation& operation = entries[i].value->operation();
    const OpKind kind = kind_of(operation.op);
    const bool passes_on =
        kind == OpKind::view || (operation.op == ir::Op::cast &&
                                 size_of(operation.type.dtype) >
                                     size_of(entries[entries[i].inputs[0]].value->type().dtype));
    if (!varying[i] && !passes_on && (kind != OpKind::generator || reader[i] == kLargePrimitive))
      continue;
    roles[i] = Role::node;
    const Reader as = kind == OpKind::large || (passes_on && reader[i] == kLargePrimitive)
                          ? kLargePrimitive
                          : kLoop;
    for (const int input : entries[i].inputs) reader[input] = std::max(reader[input], as);
  }
  return roles;
}

}  // namespace

TracedGraph::TracedGraph(const Function::Body& body, const std::vector<Spec>& specs,
                         Signature signature, ir::DeviceId device, const Site& compile) {
  // NOLINTNEXTLINE(misc-const-correctness): the body adds to its checks.
  Trace trace(signature.slot_count(), device);
  std::vector<Tensor> arguments;
  std::vector<ValueRef> parameters;
  for (const Spec& spec : specs) {
    const SiteScope scope(compile);
    const ir::Operation parameter{.type = {spec.dtype, spec.shape},
                                  .option = std::ssize(parameters)};
    arguments.push_back(View::fresh(
        parameters.emplace_back(std::make_shared<Value>(parameter, std::vector<ValueRef>()))));
  }
  const std::vector<Tensor> results = body(arguments);
  slot_count = signature.slot_count() + std::ssize(trace.draws);
  const std::int64_t first_measure = slot_count;
  for (const ValueRef& measure : trace.measures)
    signature.add_symbol(measure->operation().value, slot_count++);

  std::vector<ValueRef> roots;
  {
    const SiteScope scope(compile);
    for (const Tensor& result : results) {
      // A mere reshape costs nothing: the caller's tensor gets the shape.
      const View& view = View::of(result);
      const ValueRef value = view.read();
      roots.push_back(view.is_whole() ? view.cell->value : value);
      result_specs.push_back({view.dtype, ir::settled(view.layout.sizes)});
      for (Dim& size : result_shapes.emplace_back(view.layout.sizes))
        size = signature.in_slots(size);
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (View::of(arguments[i]).cell->value == parameters[i]) continue;
      written.push_back(i);
      roots.push_back(View::of(arguments[i]).cell->value);
    }
    roots.insert(roots.end(), trace.measures.begin(), trace.measures.end());
  }

  graph.parameters.resize(specs.size());
  for (const std::size_t i : written) graph.parameters[i].overwritable = true;
  const Snapshot snapshot = [&] {
    const SiteScope scope(compile);
    return Snapshot(roots);
  }();
  const std::vector<Role> roles = assign_roles(snapshot);
  std::vector<ir::NodeId> ids(roles.size(), ir::kNoNode);
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (roles[i] == Role::unused) continue;
    const Entry& entry = snapshot.entries[i];
    const SiteScope scope(entry.value->site());
    ir::Node node{entry.value->operation(), entry.inputs, graph.size(), device};
    for (ir::NodeId& input : node.inputs) input = ids[input];
    if (roles[i] == Role::constant) {
      node = {{.type = node.type, .option = std::ssize(graph.parameters)}, {}, node.origin, device};
      graph.parameters.push_back({.constant = true});
      constants.push_back(entry.value);
    }
    for_each_size(node, [&](Dim& size) {
      require_divisors(size);
      size = signature.in_slots(size);
    });
    ids[i] = keep(graph, std::move(node));
    sites.push_back(entry.value->site());
  }
  for (const int root : snapshot.roots) graph.outputs.push_back(ids[root]);
  for (const Draw& draw : trace.draws) {
    const SiteScope scope(compile);
    // Ranges are reserved before the plan runs, so a count that depends on data reserves its most.
    const Dim count = signature.in_slots(draw.count);
    const bool late =
        ir::any_factor(count, [&](const ir::Factor& factor) { return factor.id >= first_measure; });
    draws.push_back({draw.stream, late ? std::min(count.max(), kMostDrawn) : count});
  }
  for (ir::SizeCheck check : trace.checks) {
    const SiteScope scope(sites.emplace_back(trace.sites[check.origin]));
    for_each_size(check, [&](Dim& size) { size = signature.in_slots(size); });
    check.origin = static_cast<int>(sites.size()) - 1;
    graph.checks.push_back(std::move(check));
  }
}

}  // namespace lt::runtime
