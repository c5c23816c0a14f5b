#include "passes/fusion/facts.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/loop/opcodes.h"
#include "ir/plan/plan.h"
#include "ir/primitives/indexing.h"
#include "ir/primitives/structural.h"
#include "passes/masked_update.h"
#include "passes/typical_size.h"

namespace lt::passes {
namespace {

using ir::NodeId;
using ir::OpKind;

/// The work behind one element of a node, down to values that are in memory anyway.
struct Cost {
  int instructions = 0;
  int loads = 0;

  bool is_cheap() const { return instructions <= 4 && loads <= 1; }
};
constexpr Cost kExpensive{100, 100};

/// A position that is computed from a real number counts as slow too: not every processor has a
/// vector instruction for that.
bool is_slow(const ir::Graph& graph, const ir::Node& node) {
  return ir::is_slow(node.op->opcode) || (node.op->opcode == LT_OP_CAST && node.type.dtype == i64 &&
                                          is_floating(graph[node.inputs[0]].type.dtype));
}

Cost cost_of(const ir::Graph& graph, const ir::Node& node, const std::vector<Cost>& costs) {
  switch (node.kind()) {
    case OpKind::generator: return {};
    case OpKind::view: return costs[node.inputs[0]];
    case OpKind::gather: return kExpensive;
    case OpKind::elementwise: {
      Cost sum{1, 0};
      for (const NodeId input : node.inputs) {
        sum = {sum.instructions + costs[input].instructions, sum.loads + costs[input].loads};
      }
      return sum.is_cheap() && !is_slow(graph, node) ? sum : kExpensive;
    }
    default: return {0, 1};
  }
}

bool keeps_order(const ir::Node& node) {
  return node.kind() == OpKind::elementwise ||
         (node.op == prim::view && is_contiguous(layout_of(node)));
}

NodeId reduction_behind(const ir::Node& node, const std::vector<Facts>& facts) {
  NodeId latest = ir::kNoNode;
  if (!keeps_order(node)) return latest;
  for (const NodeId input : node.inputs) latest = std::max(latest, facts[input].reduction);
  return latest;
}

int work_of(const ir::Graph& graph, const ir::Node& node, const std::vector<Facts>& facts) {
  constexpr int kSlow = 16;
  constexpr int kMost = 200;  // A node that is read twice counts twice.
  switch (node.kind()) {
    case OpKind::view: {
      // What a broadcast repeats is weighed by itself.
      const std::vector<Dim>& strides = node.as<ir::Strides>().strides;
      const auto repeats = [](const Dim& stride) { return ir::same(stride, 0); };
      return std::ranges::any_of(strides, repeats) ? 0 : facts[node.inputs[0]].work;
    }
    case OpKind::gather: {
      // Along the last axis, each lane has an address of its own.
      const bool by_lane = node.op != prim::reverse &&
                           node.as<ir::AlongAxis>().axis + 1 == std::ssize(node.type.shape);
      return std::min(facts[node.inputs[0]].work + (by_lane ? kSlow : 0), kMost);
    }
    case OpKind::elementwise: {
      int work = is_slow(graph, node) ? kSlow : 1;
      for (const NodeId input : node.inputs) work += facts[input].work;
      return std::min(work, kMost);
    }
    default: return 0;
  }
}

/// Follows the result of each large primitive through element-wise nodes, and counts the reads of
/// those that have yet to be met. Where all of them are reads of one node, that could be its
/// epilogue. A node that reads several follows the nearest.
void find_epilogues(const ir::Graph& graph, std::vector<Facts>& facts) {
  std::vector<int> reads(graph.nodes.size());
  for (const ir::Node& node : graph.nodes) {
    for (const NodeId input : node.inputs) ++reads[input];
  }
  for (const NodeId output : graph.outputs) ++reads[output];
  struct Trail {
    NodeId large = ir::kNoNode;
    int length = 0;
  };
  std::vector<Trail> trails(graph.nodes.size());
  std::vector<int> open_reads = reads;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    Trail& trail = trails[id];
    if (node.is_large() && node.op != prim::result) trail.large = id;
    if (!keeps_order(node)) continue;
    for (const NodeId input : node.inputs) {
      const auto [large, length] = trails[input];
      if (large != ir::kNoNode &&
          (trail.large == ir::kNoNode ||
           std::pair(length + 1, -large) < std::pair(trail.length, -trail.large)))
        trail = {large, length + 1};
    }
    if (trail.large == ir::kNoNode) continue;
    int& open = open_reads[trail.large];
    for (const NodeId input : node.inputs) open -= trails[input].large == trail.large ? 1 : 0;
    if (open == 0) facts[id].epilogue_of = trail.large;
    open += reads[id];
  }
}

void find_replacements(const ir::Graph& graph, std::vector<Facts>& facts) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    if (node.op != prim::parameter) continue;
    const std::optional<int>& output = graph.parameters[parameter_index(node)].new_value;
    if (output && typical(byte_count(node.type)) > ir::kAlwaysSavedBytes)
      facts[graph.outputs[*output]].replaces = id;
  }
  for (const ir::Node& node : graph.nodes) {
    for (const NodeId input : node.inputs) facts[input].replaces = ir::kNoNode;
  }
}

}  // namespace

std::vector<Facts> gather_facts(const ir::Graph& graph) {
  const NodeId never = graph.size();
  std::vector<NodeId> first_update(graph.nodes.size(), never);
  for (NodeId id = graph.size(); id-- > 0;) {
    if (graph[id].op->edits_operand) first_update[graph[id].inputs[0]] = id;
  }
  std::vector<Cost> costs;
  std::vector<Facts> facts;
  int larges = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    const OpKind kind = node.kind();
    costs.push_back(cost_of(graph, node, costs));
    Facts next{kind == OpKind::view || kind == OpKind::generator ||
                   (kind == OpKind::elementwise && costs.back().is_cheap()),
               never};
    for (const NodeId input : node.inputs) {
      if (kind == OpKind::update || node.is_large()) break;
      // Setting a reader aside pays only if it is smaller than the copy that it saves.
      const bool smaller =
          first_update[input] != never &&
          !ir::provably_le(ir::product(graph[input].type.shape), ir::product(node.type.shape));
      for (const NodeId limit : {facts[input].deadline, smaller ? first_update[input] : never}) {
        if (limit > id) next.deadline = std::min(next.deadline, limit);
      }
    }
    next.reduction = kind == OpKind::reduction ? id : reduction_behind(node, facts);
    next.work = work_of(graph, node, facts);
    next.larges_before = larges;
    larges += static_cast<int>(node.is_large());
    facts.push_back(next);
  }
  find_epilogues(graph, facts);
  find_replacements(graph, facts);
  return facts;
}

bool source_overlaps(const ir::Graph& graph, const ir::Node& update) {
  constexpr std::size_t kMostVisits = 256;  // Keeps compile time linear; "may" is always safe.
  const NodeId base = update.inputs[0];
  // Each node with whether it is read at the element that is being replaced.
  std::vector<std::pair<NodeId, bool>> pending = {{update.inputs[1], true}};
  std::set<std::pair<NodeId, bool>> seen;
  while (!pending.empty()) {
    const auto [id, aligned] = pending.back();
    pending.pop_back();
    if (id == base || seen.size() > kMostVisits) return true;
    const ir::Node& node = graph[id];
    const OpKind kind = node.kind();
    if (id < base || kind == OpKind::update || node.is_large()) continue;
    if (!seen.emplace(id, aligned).second) continue;
    if (aligned && views_target(node, update)) continue;
    for (const NodeId input : node.inputs) {
      pending.emplace_back(input, aligned && kind == OpKind::elementwise);
    }
  }
  return false;
}

}  // namespace lt::passes
