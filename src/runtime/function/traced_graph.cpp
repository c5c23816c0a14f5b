#include "runtime/function/traced_graph.h"

#include <algorithm>
#include <utility>

#include "ir/primitives/control_flow.h"
#include "record/graphs/snapshot.h"
#include "record/recorder.h"
#include "record/view.h"

namespace lt::runtime {
namespace {

using Entry = record::Snapshot::Entry;
using ir::OpKind;

/// For each entry, whether it can differ between calls.
std::vector<bool> find_varying(const std::vector<Entry>& entries) {
  std::vector<bool> varying;
  for (const Entry& entry : entries) {
    const ir::Operation& operation = entry.value->operation();
    bool varies = !entry.buffer && operation.op == prim::parameter;
    if (entry.value->trace() != record::kLazy) {
      // Each call has the effect anew, and only a call defines the symbols of varying sizes.
      varies = varies || operation.must_run() ||
               (has_bodies(operation) && operation.as<ir::ControlFlow>().varying_sizes > 0);
    }
    for_each_symbolic(operation, [&](const Dim& size) { varies = varies || ir::is_open(size); });
    varying.push_back(varies ||
                      std::ranges::any_of(entry.inputs, [&](int i) { return varying[i]; }));
  }
  return varying;
}

enum class Role : std::uint8_t { unused, node, constant };

/// Whether a stored copy would be larger than what it is computed from. The `hoist` pass decides
/// about these, since it knows how the device reads them.
bool is_left_to_compiler(const std::vector<Entry>& entries, const Entry& entry) {
  const ir::Operation& operation = entry.value->operation();
  return operation.kind() == OpKind::view || operation.kind() == OpKind::generator ||
         (operation.op == prim::cast &&
          size_of(operation.type.dtype) > size_of(entries[entry.inputs[0]].value->type().dtype));
}

/// What depends on captured tensors alone is a constant. It is evaluated like any lazy value, so
/// the function keeps nothing that it was computed from.
std::vector<Role> assign_roles(const record::Snapshot& snapshot) {
  const std::vector<Entry>& entries = snapshot.entries;
  const std::vector<bool> varying = find_varying(entries);
  std::vector<Role> roles(entries.size(), Role::unused);
  for (const int root : snapshot.roots) roles[root] = Role::constant;
  for (std::size_t i = entries.size(); i-- > 0;) {
    const Entry& entry = entries[i];
    if (roles[i] == Role::unused || entry.buffer) continue;
    if (!varying[i] && !is_left_to_compiler(entries, entry)) continue;
    roles[i] = Role::node;
    for (const int input : entry.inputs) roles[input] = Role::constant;
  }
  return roles;
}

}  // namespace

TracedGraph::TracedGraph(const Function::Body& body, const std::vector<Spec>& specs,
                         Signature signature, ir::DeviceId device, const record::Site& compile) {
  record::StreamTable stream_table;
  // NOLINTNEXTLINE(misc-const-correctness): the body adds to its log.
  record::Trace trace(record::Trace::Kind::function, device, stream_table);
  std::vector<Tensor> arguments;
  std::vector<record::ValueRef> parameters;
  for (const Spec& spec : specs) {
    const record::SiteScope scope(compile);
    parameters.push_back(record::record_node(
        {prim::parameter, ir::ParameterIndex{std::ssize(parameters)}, {spec.dtype, spec.shape}},
        {}));
    arguments.push_back(record::View::fresh(parameters.back()));
  }
  const std::vector<Tensor> results = body(arguments);
  streams = stream_table.streams;
  for (const Dim& symbol : stream_table.symbols) signature.add_symbol(symbol);
  for (const record::ValueRef& node : trace.log.must_run) {
    if (node->operation().defines_symbol())
      signature.add_symbol(node->operation().defined_symbol());
  }
  slot_count = signature.slot_count();

  std::vector<record::ValueRef> roots;
  {
    const record::SiteScope scope(compile);
    for (const Tensor& result : results) {
      // A mere reshape costs nothing: the caller's tensor gets the shape.
      const record::View& view = record::View::of(result);
      const record::ValueRef value = view.read();
      roots.push_back(view.is_whole() ? view.cell->value : value);
      result_specs.push_back({view.dtype, ir::settled(view.layout.sizes)});
      for (Dim& size : result_shapes.emplace_back(view.layout.sizes))
        size = signature.in_slots(size);
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (record::View::of(arguments[i]).cell->value == parameters[i]) continue;
      written.push_back(i);
      roots.push_back(record::View::of(arguments[i]).cell->value);
    }
    roots.insert(roots.end(), trace.log.must_run.begin(), trace.log.must_run.end());
  }

  graph.parameters.resize(specs.size());
  for (std::size_t k = 0; k < written.size(); ++k)
    graph.parameters[written[k]] = {.overwritable = true, .new_value = results.size() + k};
  const record::Snapshot snapshot = [&] {
    const record::SiteScope scope(compile);
    return record::Snapshot(roots);
  }();
  const std::vector<Role> roles = assign_roles(snapshot);
  std::vector<ir::NodeId> ids(roles.size(), ir::kNoNode);
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (roles[i] == Role::unused) continue;
    const Entry& entry = snapshot.entries[i];
    const record::SiteScope scope(entry.value->site());
    ir::Node node{entry.value->operation(), entry.inputs, {graph.size()}, device};
    for (ir::NodeId& input : node.inputs) input = ids[input];
    if (roles[i] == Role::constant) {
      node = {{prim::parameter, ir::ParameterIndex{std::ssize(graph.parameters)}, node.type},
              {},
              node.origin,
              device};
      graph.parameters.push_back({.constant = true});
      constants.push_back(entry.value);
    }
    replace_symbolic(node, [&](const Dim& size) {
      record::require_divisors(size);
      return signature.in_slots(size);
    });
    ids[i] = graph.append(std::move(node));
    sites.push_back(entry.value->site());
  }
  for (const int root : snapshot.roots) graph.outputs.push_back(ids[root]);
  graph.outputs.resize(results.size() + written.size());

  for (auto [check, site] : trace.log.checks) {
    const record::SiteScope scope(sites.emplace_back(site));
    for_each_size(check, [&](Dim& size) { size = signature.in_slots(size); });
    check.origin = {static_cast<int>(sites.size()) - 1};
    graph.checks.push_back(std::move(check));
  }
}

}  // namespace lt::runtime
