// Walks the graph from its outputs back. By the time it reaches a node, it knows every element of
// that node that some kernel needs. It then either computes those elements where they are needed,
// which asks for elements of the node's inputs in turn, or gives the node a buffer.

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "ir/primitives/indexing.h"
#include "passes/fusion/cost_model.h"
#include "passes/fusion/facts.h"
#include "passes/fusion/group.h"
#include "passes/typical_size.h"

namespace lt::passes {
namespace {

using ir::NodeId;
using ir::OpKind;
using Reason = ir::FusionBoundary::Reason;

/// Beyond this, a loop's code and live values outgrow what fusing saves.
constexpr std::size_t kMostElements = 256;
/// A view that divides its index uses it twice, so a chain of them would double it at each step.
constexpr std::int64_t kHeaviestIndex = 200;
/// How often a costly node may be computed in one loop, at different indices.
constexpr std::size_t kMostCopies = 2;
/// A value that stays the same over this many steps of the inner loop costs next to nothing.
constexpr std::int64_t kLongLoop = 16;
/// With more large primitives than this in between, a reader is far from what it reads.
constexpr int kMostLargesBetween = 6;

Dim count_without(const Shape& extents, int axis) {
  Dim count = 1;
  for (int i = 0; i < std::ssize(extents); ++i) {
    if (i != axis) count = count * extents[i];
  }
  return count;
}

/// Whether `index` runs through `count` elements in order, once each, as the group's loop runs.
bool covers(const Group& group, const Dim& index, const Dim& count) {
  ir::Affine affine = ir::split_affine(index, group.axes);
  ir::Layout layout{group.extents, std::move(affine.strides), affine.offset};
  if (group.row != kNone && ir::same(layout.strides[group.row], 0)) layout.sizes[group.row] = 1;
  return ir::same(affine.rest, 0) && is_identity(layout, count);
}

/// The axis of a loop that could be the columns of a large primitive's result: its last, but for
/// any of extent 1.
int columns_axis(const Group& group, const ir::Node& large) {
  for (auto axis = static_cast<int>(group.extents.size()); axis-- > 0;) {
    if (ir::same(group.extents[axis], large.type.shape.back())) return axis;
    if (!ir::same(group.extents[axis], 1)) break;
  }
  return kNone;
}

/// No other layout has negative strides, so this one goes no further than an index.
ir::Layout reversed_layout(const ir::Node& reverse) {
  ir::Layout layout = ir::row_major(reverse.type.shape);
  for (const Dim& axis : reverse.as<ir::Reverse>().axes) {
    const std::int64_t i = axis.value();
    layout.offset = layout.offset + (layout.sizes[i] - 1) * layout.strides[i];
    layout.strides[i] = -layout.strides[i];
  }
  return layout;
}

class GroupFormer {
 public:
  GroupFormer(const ir::Graph& graph, bool merge, const Devices& devices)
      : graph_(&graph),
        devices_(&devices),
        merge_(merge),
        facts_(gather_facts(graph)),
        needs_(graph.nodes.size()),
        buffer_due_(graph.nodes.size(), kNever) {}

  std::vector<Group> run() && {
    for (const NodeId output : graph_->outputs) require_buffer(output, graph_->size());
    for (NodeId id = graph_->size(); id-- > 0;) {
      if (needs_[id].empty() && buffer_due_[id] == kNever && !node(id).must_run()) continue;
      switch (node(id).kind()) {
        case OpKind::parameter: break;
        case OpKind::update: place_update(id); break;
        case OpKind::large:
        case OpKind::composite: place_large(id); break;
        default: place_in_loops(id);
      }
    }
    std::ranges::reverse(groups_);
    return std::move(groups_);
  }

 private:
  static constexpr NodeId kNever = std::numeric_limits<NodeId>::max();

  struct Need {
    int group;
    int element;
  };

  const ir::Node& node(NodeId id) const { return (*graph_)[id]; }
  Dim count(NodeId id) const { return ir::product(node(id).type.shape); }
  const ir::Abilities& device_of(NodeId id) const { return (*devices_)(node(id).device); }
  Element& element(const Need& need) { return groups_[need.group].elements[need.element]; }
  bool is_update(const Group& group) const { return node(group.root).op == prim::update; }

  void require_buffer(NodeId id, NodeId reader) {
    buffer_due_[id] = std::min(buffer_due_[id], reader);
  }

  /// Asks for an element of a node, which is loaded unless `compute` is called for it later.
  int ask(int group, NodeId id, const Dim& index, int guard) {
    // A constant is the same everywhere, and touches no memory.
    const bool uniform = node(id).op == prim::fill;
    const Element wanted{id, uniform ? Dim(0) : index, uniform ? kNone : guard};
    // A loop's elements are few, where a constant may be needed by every loop of the graph.
    std::vector<Element>& elements = groups_[group].elements;
    const auto found = std::ranges::find_if(elements, [&](const Element& e) {
      return e.node == id && e.source != Element::Source::lookup && e.guard == wanted.guard &&
             ir::same(e.index, wanted.index);
    });
    if (found != elements.end()) return static_cast<int>(found - elements.begin());
    elements.push_back(wanted);
    needs_[id].push_back({group, static_cast<int>(elements.size()) - 1});
    return needs_[id].back().element;
  }

  void compute(const Need& need) {
    const Element self = element(need);
    const ir::Node& n = node(self.node);
    std::vector<int> operands;
    if (n.op == prim::gather || n.op == prim::unchecked_gather) {
      operands = gather_operands(need.group, self);
    } else {
      Dim index = self.index;
      if (n.op == prim::view) index = locate(layout_of(n), index);
      if (n.op == prim::reverse) index = locate(reversed_layout(n), index);
      if (n.kind() == OpKind::reduction) index = enter_row(need);
      for (const NodeId input : n.inputs)
        operands.push_back(ask(need.group, input, index, self.guard));
    }
    element(need).source = Element::Source::computed;
    element(need).operands = std::move(operands);
    NodeId& expected = groups_[need.group].expected_large;
    if (expected == ir::kNoNode && self.guard == kNone) expected = facts_[self.node].epilogue_of;
  }

  std::vector<int> gather_operands(int group, const Element& self) {
    const ir::Node& n = node(self.node);
    const std::int64_t axis = n.as<ir::AlongAxis>().axis;
    const int position = ask(group, n.inputs[1], self.index, self.guard);
    std::vector<Element>& elements = groups_[group].elements;
    const auto lookup = static_cast<int>(elements.size());
    elements.push_back({self.node, 0, self.guard, Element::Source::lookup, {position}});

    const Shape& source = node(n.inputs[0]).type.shape;
    ir::Layout others = ir::row_major(source);
    others.sizes = n.type.shape;
    others.offset = std::exchange(others.strides[axis], 0) *
                    ir::index_symbol(ir::Factor::Kind::looked_up, lookup, source[axis]);
    return {lookup, ask(group, n.inputs[0], locate(others, self.index), lookup)};
  }

  /// The axis along which the reduction behind a needed element could run without being repeated.
  /// One past the last means a new axis.
  int row_for(const Need& need) {
    const Group& group = groups_[need.group];
    const Element& self = element(need);
    if (self.guard != kNone || group.large != ir::kNoNode) return kNone;
    const Dim& length = node(node(facts_[self.node].reduction).inputs[0]).type.shape.back();
    const auto rank = static_cast<int>(group.axes.size());
    for (int axis = rank; axis >= 0; --axis) {
      if (group.row != kNone && axis != group.row) continue;
      const bool free = axis == rank || (ir::same(group.extents[axis], length) &&
                                         !ir::mentions(self.index, group.axes[axis]));
      if (free && ir::provably_le(count_without(group.extents, axis), count(self.node)))
        return axis;
    }
    return kNone;
  }

  /// Gives the group the row that a reduction needs, and returns the index of its operand.
  Dim enter_row(const Need& need) {
    Group& group = groups_[need.group];
    const Dim& length = node(node(element(need).node).inputs[0]).type.shape.back();
    group.row = row_for(need);
    if (group.row == std::ssize(group.axes)) {
      group.extents.push_back(length);
      group.axes = ir::axes_over(group.extents);
    }
    return element(need).index * length + group.axes[group.row];
  }

  bool is_full(const Group& group) const {
    // A loop has no more buffers than elements, and the last node adds up to three of those.
    const int most_buffers = device_of(group.root).most_buffers;
    return group.elements.size() > kMostElements ||
           (most_buffers != 0 &&
            std::cmp_greater(group.elements.size() + group.placements.size() + 4, most_buffers));
  }

  /// Why computing a needed element on the spot would do more work than storing its node.
  std::optional<Reason> obstacle_to(const Need& need) {
    const Group& group = groups_[need.group];
    const Element& self = element(need);
    if (group.root > facts_[self.node].deadline) return Reason::before_write;
    if (ir::weight(self.index) > kHeaviestIndex) return Reason::full;
    const OpKind kind = node(self.node).kind();
    if (merge_ && divides_in_lanes(*graph_, group, self)) return Reason::reshaped;
    if (kind == OpKind::view || (merge_ && facts_[self.node].cheap)) return {};
    if (!merge_ || is_full(group)) return Reason::full;
    if (kind == OpKind::reduction && would_hold_operands(self.node, group)) return Reason::distant;
    if (facts_[self.node].reduction != ir::kNoNode && row_for(need) != kNone) return {};
    if (kind == OpKind::reduction) return Reason::other_row;
    if (is_better_as_epilogue(group, self)) return Reason::epilogue;
    return is_repeated(group, self) ? std::optional(Reason::repeated) : std::nullopt;
  }

  /// Whether computing a node in this loop would keep more memory alive for long than storing it.
  /// So a bias's gradient is summed in the backward pass, and not by the optimiser.
  bool would_hold_operands(NodeId id, const Group& group) const {
    if (facts_[group.root].larges_before - facts_[id].larges_before <= kMostLargesBetween)
      return false;
    double held = 0;
    for (NodeId input : node(id).inputs) {
      while (node(input).op == prim::view) input = node(input).inputs[0];
      if (node(input).op != prim::parameter && is_sizeable(node(input).type.shape))
        held += typical(node(input).type.shape);
    }
    return held > typical(node(id).type.shape);
  }

  /// Whether `sink_overwrites` can have the loop work in place, so long as it is no epilogue.
  bool overwrites_argument(const Group& group) const {
    const NodeId old = facts_[group.root].replaces;
    return old != ir::kNoNode && std::ranges::count(group.elements, old, &Element::node) != 0;
  }

  /// A loop is the epilogue of one large primitive at most, and of none that it reads through a
  /// gather. As the epilogue of its own, the node is stored for nothing.
  bool is_better_as_epilogue(const Group& group, const Element& self) const {
    const NodeId large = facts_[self.node].epilogue_of;
    const bool is_taken = group.expected_large != ir::kNoNode && group.expected_large != large;
    return large != ir::kNoNode && (is_taken || self.guard != kNone) &&
           ir::same(node(self.node).type.shape, node(large).type.shape) &&
           is_sizeable(node(large).type.shape) && is_sizeable(group.extents) &&
           takes_epilogue(*graph_, node(large),
                          place_operands(*graph_, node(large), device_of(large)), device_of(large));
  }

  bool is_repeated(const Group& group, const Element& self) const {
    if (self.guard == kNone) {
      if (ir::provably_le(ir::product(group.extents), count(self.node)))
        return is_wasteful_in_row(*graph_, group, self, facts_[self.node]);
      const int inner = group.row != kNone ? group.row : static_cast<int>(group.axes.size()) - 1;
      const bool hoisted = inner != kNone && !ir::mentions(self.index, group.axes[inner]) &&
                           (group.extents[inner].max() >= kLongLoop ||
                            ir::provably_le(count_without(group.extents, inner), count(self.node)));
      if (!hoisted) return true;
    }
    return is_cheaper_stored(*graph_, group, self, facts_[self.node], needs_[self.node].size());
  }

  /// Of the node that reads the element, or else of its kernel.
  ir::Origin reader_of(const Need& need) const {
    const Group& group = groups_[need.group];
    for (int e = need.element, reader = e; reader-- > 0;) {
      if (std::ranges::count(group.elements[reader].operands, e) == 0) continue;
      const ir::Node& n = node(group.elements[reader].node);
      if (n.op != prim::view) return n.origin;
      e = reader;
    }
    return node(group.root).origin;
  }

  /// If something other than a loop needs the node's buffer.
  std::optional<ir::FusionBoundary> demand_for(NodeId id) const {
    const NodeId reader = buffer_due_[id];
    if (reader == kNever) return {};
    return reader == graph_->size() ? ir::FusionBoundary{}
                                    : ir::FusionBoundary{Reason::whole, node(reader).origin};
  }

  /// Nothing if the node can be computed wherever it is needed.
  std::optional<ir::FusionBoundary> reason_to_store(NodeId id) {
    if (const std::optional<ir::FusionBoundary> demand = demand_for(id)) return demand;
    const std::vector<Need>& needs = needs_[id];
    const std::size_t most = node(id).kind() == OpKind::reduction ? 1 : kMostCopies;
    const bool one_loop = needs.size() <= most && needs.front().group == needs.back().group;
    if (!one_loop && !facts_[id].cheap) return ir::FusionBoundary{Reason::shared};
    for (const Need& need : needs) {
      if (const std::optional<Reason> obstacle = obstacle_to(need))
        return ir::FusionBoundary{*obstacle, reader_of(need)};
    }
    return {};
  }

  /// Lets the first loop that needs all of a node store it on the side.
  bool store_from_first_reader(NodeId id) {
    const std::vector<Need>& needs = needs_[id];
    if (!merge_ || needs.empty()) return false;
    const Need first = std::ranges::max(needs, {}, &Need::group);
    Group& group = groups_[first.group];
    if (std::ranges::count(needs, first.group, &Need::group) != 1 || is_update(group) ||
        is_full(group) || group.root >= buffer_due_[id] || element(first).guard != kNone ||
        obstacle_to(first)) {
      return false;
    }
    if (!covers(group, element(first).index, count(id))) return false;
    group.stores.push_back({id, element(first).index, first.element});
    compute(first);
    return true;
  }

  /// A new loop over the elements of `source`, which it stores at `target` in the buffer of `root`.
  Need open_loop(NodeId root, NodeId source, const ir::Layout& target,
                 ir::FusionBoundary boundary) {
    const auto number = static_cast<int>(groups_.size());
    Group& group = groups_.emplace_back(Group{root, target.sizes, ir::axes_over(target.sizes)});
    group.boundary = boundary;
    const Dim index = position(ir::row_major(target.sizes), group.axes);
    group.stores.push_back({root, position(target, group.axes), ask(number, source, index, kNone)});
    return {number, group.stores.back().element};
  }

  void place_in_loops(NodeId id) {
    const bool generated = node(id).kind() == OpKind::generator;
    const std::optional<ir::FusionBoundary> boundary =
        generated ? demand_for(id) : reason_to_store(id);
    if (generated || !boundary) {
      for (const Need& need : needs_[id]) compute(need);
    }
    if (boundary && (generated || !store_from_first_reader(id)))
      compute(open_loop(id, id, ir::row_major(node(id).type.shape), *boundary));
  }

  void place_update(NodeId id) {
    const ir::Node& update = node(id);
    const NodeId source = update.inputs[1];
    if (node(update.inputs[0]).op != prim::uninitialized) require_buffer(update.inputs[0], id);
    if (source_overlaps(*graph_, update)) require_buffer(source, id);
    ir::Layout target = layout_of(update, node(source).type.shape);
    // Only a size of 0 or 1 can have a stride of 0 here. Without one, the store would run for both.
    std::ranges::replace_if(
        target.strides, [](const Dim& stride) { return ir::same(stride, 0); }, Dim(1));
    open_loop(id, source, target, {Reason::write});
  }

  /// Nothing if the one loop that reads a large primitive can run on each of its tiles.
  std::optional<ir::FusionBoundary> reason_for_no_epilogue(NodeId id,
                                                           std::span<const Placement> placements) {
    if (buffer_due_[id] == graph_->size()) return ir::FusionBoundary{};
    if (!merge_ || !takes_epilogue(*graph_, node(id), placements, device_of(id)))
      return ir::FusionBoundary{Reason::own_kernel};
    if (const std::optional<ir::FusionBoundary> demand = demand_for(id)) return demand;
    if (needs_[id].size() != 1) return ir::FusionBoundary{Reason::shared};
    const Need& need = needs_[id].front();
    const Group& group = groups_[need.group];
    const ir::Origin reader = node(group.root).origin;
    const int most_buffers = device_of(id).most_buffers;
    const bool has_room =
        most_buffers == 0 ||
        std::cmp_less_equal(group.elements.size() + placements.size() + 1, most_buffers);
    if (group.large != ir::kNoNode || !has_room) return ir::FusionBoundary{Reason::full, reader};
    if (group.row != kNone) return ir::FusionBoundary{Reason::rows, reader};
    if (overwrites_argument(group)) return ir::FusionBoundary{Reason::in_place, reader};
    if (would_hold_operands(id, group)) return ir::FusionBoundary{Reason::distant, reader};
    const bool in_order = !is_update(group) && columns_axis(group, node(id)) != kNone &&
                          covers(group, element(need).index, count(id));
    return in_order ? std::nullopt : std::optional(ir::FusionBoundary{Reason::reordered, reader});
  }

  void place_large(NodeId id) {
    if (node(id).op == prim::result) {
      results_[node(id).inputs[0]].push_back(id);
      require_buffer(node(id).inputs[0], id);
      return;
    }
    std::vector<Placement> placements = place_operands(*graph_, node(id), device_of(id));
    const std::optional<ir::FusionBoundary> boundary = reason_for_no_epilogue(id, placements);
    Group& group = boundary ? groups_.emplace_back(Group{.root = id, .boundary = *boundary})
                            : groups_[needs_[id].front().group];
    group.large = id;
    if (!boundary) {
      group.extents.resize(columns_axis(group, node(id)) + 1);
      group.axes.resize(group.extents.size());
    }
    if (node(id).has_results()) group.results = results_[id];
    for (const Placement& placement : placements) require_buffer(placement.node, id);
    group.placements = std::move(placements);
  }

  const ir::Graph* graph_;
  const Devices* devices_;
  bool merge_;
  std::vector<Facts> facts_;
  std::vector<Group> groups_;  ///< Last to run first.
  std::vector<std::vector<Need>> needs_;
  std::vector<NodeId> buffer_due_;  ///< The first reader that cannot do without a buffer.
  std::unordered_map<NodeId, std::vector<NodeId>> results_;
};

}  // namespace

std::vector<Group> form_groups(const ir::Graph& graph, bool merge, const Devices& devices) {
  return GroupFormer(graph, merge, devices).run();
}

}  // namespace lt::passes
