#include "passes/fusion/cost_model.h"

#include <algorithm>

#include "passes/typical_size.h"

namespace lt::passes {
namespace {

constexpr double kLanes = 16;
/// Writing a vector to a cache that the cores share, and reading it back.
constexpr double kStoreCost = 12;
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
  if (!is_sizeable(group.extents)) return false;
  // What does not vary along the innermost axes is computed once for all of their points.
  double shared_by = 1;
  for (const int axis : axes_from_inside(group)) {
    if (varies_along(group, element.index, axis)) break;
    shared_by *= typical(group.extents[axis]);
  }
  const double points = typical(group.extents);
  const double in_loop =
      facts.work * static_cast<double>(copies) * points / (shared_by > 1 ? shared_by : kLanes);
  const double stored =
      kLaunchCost + ((facts.work + kStoreCost) * typical(graph[element.node].type.shape) / kLanes);
  return in_loop > std::max(stored, kHiddenCost * points / kLanes);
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
  // Storing a broadcast would add a stream of memory, so its reader is stored in its place.
  const bool is_in_operand =
      node.kind() == ir::OpKind::elementwise &&
      std::ranges::any_of(node.inputs, [&](ir::NodeId input) { return divides(graph[input]); });
  return (is_in_operand || divides(node)) && is_sizeable(group.extents) &&
         typical(node.type.shape) <= 2 * typical(group.extents);
}

}  // namespace lt::passes
