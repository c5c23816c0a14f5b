#include "passes/fusion/cost_model.h"

#include <algorithm>
#include <cmath>

#include "passes/typical_size.h"

namespace lt::passes {
namespace {

constexpr double kLanes = 16;
/// Writing a vector to a cache that the cores share, and reading it back.
constexpr double kStoreCost = 12;
/// Outside the innermost loop, values pass through memory and nothing hides their latency.
constexpr double kScalarCost = 3;
constexpr double kLaunchCost = 4000;
/// Less than this for each vector of a loop hides behind its loads and stores.
constexpr double kHiddenCost = 4;

/// The group's axes, the innermost first, without those of extent 1.
std::vector<int> axes_from_inside(const Group& group) {
  std::vector<int> axes;
  if (group.row != kNone) axes.push_back(group.row);
  for (auto axis = static_cast<int>(group.axes.size()); axis-- > 0;) {
    if (axis != group.row && !ir::same(group.extents[axis], 1)) axes.push_back(axis);
  }
  return axes;
}

/// Whether the index, or one that it has looked up, differs along the axis.
bool varies_along(const Group& group, const Dim& index, int axis) {
  return ir::mentions(index, group.axes[axis]) || ir::any_factor(index, [&](const ir::Factor& f) {
           if (f.kind != ir::Factor::Kind::looked_up) return false;
           const Element& position = group.elements[group.elements[f.id].operands[0]];
           if (position.source == Element::Source::loaded || position.operands.size() != 1)
             return varies_along(group, position.index, axis);
           return varies_along(group, group.elements[position.operands[0]].index, axis);
         });
}

/// Such a loop has 64-bit lanes, and so half as many.
bool is_looked_up_by_lane(const Group& group, const Element& element) {
  const std::vector<int> axes = axes_from_inside(group);
  return !axes.empty() && !ir::mentions(element.index, group.axes[axes[0]]);
}

double cost_of_storing(const ir::Graph& graph, const Element& element, const Facts& facts) {
  return kLaunchCost +
         ((facts.work + kStoreCost) * typical(graph[element.node].type.shape) / kLanes);
}

/// How many different elements a view reads, or any other node has.
double distinct_elements(const ir::Node& node) {
  if (node.op != prim::view) return typical(node.type.shape);
  const ir::Layout layout = layout_of(node);
  double count = 1;
  for (std::size_t i = 0; i < layout.sizes.size(); ++i)
    count *= ir::same(layout.strides[i], 0) ? 1 : typical(layout.sizes[i]);
  return count;
}

/// How many divisions of the innermost axis the index has that splitting that axis cannot remove.
int divisions_in(const Group& group, const Dim& index, int inner) {
  int count = 0;
  ir::any_factor(index, [&](const ir::Factor& factor) {
    using Kind = ir::Factor::Kind;
    if ((factor.kind == Kind::quotient || factor.kind == Kind::remainder) &&
        ir::mentions(factor.a, group.axes[inner])) {
      const bool splits = inner != group.row && ir::same(factor.a, group.axes[inner]) &&
                          ir::same(group.extents[inner] % factor.b, 0);
      count += splits ? 0 : 1;
    }
    return false;
  });
  return count;
}

}  // namespace

bool is_sizeable(const Shape& shape) { return typical(shape) >= 4096; }

bool is_cheaper_stored(const ir::Graph& graph, const Group& group, const Element& element,
                       const Facts& facts, std::size_t copies) {
  // What does not vary along the innermost axes is computed once for all of their points.
  double shared_by = 1;
  for (const int axis : axes_from_inside(group)) {
    if (varies_along(group, element.index, axis)) break;
    shared_by *= typical(group.extents[axis]);
  }
  const double points = typical(group.extents);
  const bool is_gathered =
      shared_by == 1 && element.guard != kNone && is_looked_up_by_lane(group, element);
  const double lanes = is_gathered ? kLanes / 2 : kLanes;
  const double in_loop = facts.work * static_cast<double>(copies) * points /
                         (shared_by > 1 ? shared_by / kScalarCost : lanes);
  return in_loop > std::max(cost_of_storing(graph, element, facts), kHiddenCost * points / kLanes);
}

bool is_wasteful_in_row(const ir::Graph& graph, const Group& group, const Element& element,
                        const Facts& facts) {
  if (group.row == kNone || facts.reduction != ir::kNoNode || !is_sizeable(group.extents))
    return false;
  const ir::Affine affine = ir::split_affine(element.index, group.axes);
  const auto unit =
      std::ranges::find_if(affine.strides, [](const Dim& s) { return ir::same(s, 1); });
  if (unit == affine.strides.end() || ir::same(affine.strides[group.row], 0)) return false;
  const auto axis = unit - affine.strides.begin();
  const auto is_reduction = [&](const Element& other) {
    return other.source == Element::Source::computed &&
           graph[other.node].kind() == ir::OpKind::reduction;
  };
  // A loop keeps values from one pass to the next only if its lanes lie along the row.
  const double passes =
      axis == group.row ? 1
                        : static_cast<double>(std::ranges::count_if(group.elements, is_reduction));
  const double length = std::max(typical(group.extents[axis]), 1.0);
  const double vectors = typical(group.extents) / length * std::ceil(length / kLanes);
  return facts.work * passes * vectors > cost_of_storing(graph, element, facts);
}

bool divides_in_lanes(const ir::Graph& graph, const Group& group, const Element& element) {
  const ir::Node& node = graph[element.node];
  const std::vector<int> axes = axes_from_inside(group);
  if (node.device != ir::kCpu || axes.empty()) return false;
  const auto divides = [&](const ir::Node& view) {
    if (view.op != prim::view) return false;
    const ir::Layout layout = layout_of(view);
    return !is_contiguous(layout) && divisions_in(group, locate(layout, element.index), axes[0]) >
                                         divisions_in(group, element.index, axes[0]);
  };
  // Storing a broadcast would add a stream of memory, so its reader is stored in its place. But an
  // outer product, all of whose operands are broadcasts, may be far too large to store.
  const auto is_dividing = [&](ir::NodeId input) { return divides(graph[input]); };
  const auto is_as_large = [&](const ir::Node& source) {
    return 2 * distinct_elements(source) >= typical(node.type.shape);
  };
  const bool is_worth_storing =
      node.kind() == ir::OpKind::elementwise
          ? std::ranges::any_of(node.inputs, is_dividing) &&
                std::ranges::any_of(node.inputs,
                                    [&](ir::NodeId input) { return is_as_large(graph[input]); })
          : divides(node) && is_as_large(node);
  return is_worth_storing && is_sizeable(group.extents) &&
         typical(node.type.shape) <= 2 * typical(group.extents);
}

}  // namespace lt::passes
