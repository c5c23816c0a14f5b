#include "passes/fusion/loop_space.h"

#include <algorithm>
#include <optional>

namespace lt::passes {
namespace {

using Kind = ir::Factor::Kind;

struct Split {
  std::size_t axis;
  Dim inner;
};

/// A division of one of the first `count` axes by a size that divides its extent.
std::optional<Split> find_split(const Group& group, std::size_t count) {
  std::optional<Split> found;
  const auto divides_axis = [&](const ir::Factor& factor) {
    if (factor.kind != Kind::quotient && factor.kind != Kind::remainder) return false;
    for (std::size_t axis = 0; axis < count; ++axis) {
      if (ir::same(factor.a, group.axes[axis]) && ir::same(group.extents[axis] % factor.b, 0)) {
        found = {axis, factor.b};
        return true;
      }
    }
    return false;
  };
  for (const Element& element : group.elements) {
    if (ir::any_factor(element.index, divides_axis)) break;
  }
  return found;
}

}  // namespace

void arrange_axes(Group& group) {
  auto next_id = std::ssize(group.axes);
  if (group.row != kNone) {
    const auto to_back = [&](std::vector<Dim>& list) {
      std::rotate(list.begin() + group.row, list.begin() + group.row + 1, list.end());
    };
    to_back(group.axes);
    to_back(group.extents);
  }
  const std::size_t fixed = group.row != kNone || group.large != ir::kNoNode ? 1 : 0;
  while (std::ssize(group.axes) < 2 * max_rank) {
    const std::optional<Split> split = find_split(group, group.axes.size() - fixed);
    if (!split) break;
    const auto at = static_cast<std::ptrdiff_t>(split->axis);
    const std::int64_t old_id = ir::as_factor(group.axes[at])->id;
    group.extents[at] = group.extents[at] / split->inner;
    group.axes[at] = ir::index_symbol(Kind::axis, next_id++, group.extents[at]);
    group.extents.insert(group.extents.begin() + at + 1, split->inner);
    group.axes.insert(group.axes.begin() + at + 1,
                      ir::index_symbol(Kind::axis, next_id++, split->inner));
    const ir::Replacement replacement = [&](const ir::Factor& factor) -> std::optional<Dim> {
      if (factor.kind != Kind::axis || factor.id != old_id) return std::nullopt;
      return group.axes[at] * split->inner + group.axes[at + 1];
    };
    for (Element& element : group.elements) element.index = substitute(element.index, replacement);
    for (Store& store : group.stores) store.index = substitute(store.index, replacement);
  }
  if (group.row != kNone) group.row = static_cast<int>(group.axes.size()) - 1;
}

void merge_axes(Shape& extents, std::vector<ir::Affine>& forms, bool keep_last) {
  const auto end = [&] { return std::ssize(extents) - (keep_last ? 1 : 0); };
  const auto drop = [&](std::ptrdiff_t axis) {
    extents.erase(extents.begin() + axis);
    for (ir::Affine& form : forms) form.strides.erase(form.strides.begin() + axis);
  };
  for (std::ptrdiff_t axis = end(); axis-- > 0;) {
    const auto continues = [&](const ir::Affine& form) {
      return ir::same(form.strides[axis], form.strides[axis + 1] * extents[axis + 1]);
    };
    if (ir::same(extents[axis], 1)) {
      drop(axis);
    } else if (axis + 1 < end() && std::ranges::all_of(forms, continues)) {
      extents[axis + 1] = extents[axis] * extents[axis + 1];
      drop(axis);
    }
  }
}

}  // namespace lt::passes
