// Views with strides that their source does not have.

#include <lt/ops/view.h>

#include <algorithm>
#include <utility>

#include "ir/primitives/nn/convolution.h"
#include "ir/primitives/products.h"
#include "ops/arguments.h"

namespace lt {

using ops::OpScope;
using ops::Relation;
using ops::require;
using ops::View;

Tensor diagonal(const Input& x, const Dim& offset, Axis dim1, Axis dim2) {
  const OpScope scope("diagonal", x);
  const std::int64_t a = ops::existing_axis(dim1, x);
  const std::int64_t b = ops::existing_axis(dim2, x);
  if (a == b) ops::fail(ErrorKind::shape, "the two dimensions must differ");
  ir::Layout layout = View::of(x).layout;
  const Dim down = max(-offset, 0);
  const Dim right = max(offset, 0);
  const Dim length = ops::kept_simple(max(min(layout.sizes[a] - down, layout.sizes[b] - right), 0));
  if (!ir::same(length, 0))
    layout.offset = layout.offset + down * layout.strides[a] + right * layout.strides[b];
  layout.sizes.push_back(length);
  layout.strides.push_back(layout.strides[a] + layout.strides[b]);
  for (const std::int64_t axis : {std::max(a, b), std::min(a, b)}) {
    layout.sizes.erase(layout.sizes.begin() + axis);
    layout.strides.erase(layout.strides.begin() + axis);
  }
  return View::of(x).with(std::move(layout));
}

Tensor unfold(const Input& x, Axis dim, const Dim& size, const Dim& step) {
  const OpScope scope("unfold", x);
  const std::int64_t axis = ops::axis_of(dim, x.rank());
  ir::Layout layout = View::of(x).layout;
  const Dim length = x.rank() == 0 ? 1 : layout.sizes[axis];
  const auto got = [&] {
    return to_string(size) + " by " + to_string(step) + " in " + ops::describe(x);
  };
  require({Relation::at_most, size, length, "a window must fit the dimension"}, got);
  require({Relation::at_most, 1, step, "the step must be positive", ErrorKind::value}, got);
  layout.sizes.push_back(size);
  layout.strides.push_back(x.rank() == 0 ? 1 : layout.strides[axis]);
  if (x.rank() > 0) {
    layout.sizes[axis] = ops::kept_simple(ir::window_count(length, size, step, 1));
    layout.strides[axis] = layout.strides[axis] * step;
  }
  return View::of(x).with(std::move(layout), /*irregular=*/!ir::provably_le(size, step));
}

Tensor as_strided(const Input& x, const Shape& shape, const Shape& strides,
                  const std::optional<Dim>& storage_offset) {
  const OpScope scope("as_strided", x);
  const View& self = View::of(x);
  record::check_limits(self.dtype, shape);
  ir::Layout layout{shape, strides, storage_offset.value_or(self.layout.offset)};
  const Dim available = ir::product(self.cell->value->type().shape);
  const auto got = [&] {
    return to_string(shape) + " by " + to_string(strides) + " from " + to_string(layout.offset) +
           " in " + to_string(available) + " elements";
  };
  require({Relation::equal, shape.size(), strides.size(), "there must be a stride for each size"},
          got);
  constexpr std::string_view kInside =
      "the view must lie inside the storage, with no negative stride";
  for (const Dim& stride : strides)
    require({Relation::at_most, 0, stride, kInside, ErrorKind::index}, got);
  require({Relation::at_most, 0, layout.offset, kInside, ErrorKind::index}, got);
  require({Relation::at_most, (layout.offset + reach(layout) + 1) * min(ir::product(shape), 1),
           available, kInside, ErrorKind::index},
          got);
  return self.with(std::move(layout), /*irregular=*/true);
}

}  // namespace lt
