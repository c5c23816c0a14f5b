#include "ops/indexing/targets.h"

#include <algorithm>

namespace lt::ops {

Targets::Targets(const Tensor& x, std::int64_t first_free) : x_(x) {
  const ir::Layout& layout = View::of(x).layout;
  Dim length = 1;
  for (std::int64_t axis = x.rank() - 1; axis >= first_free; --axis, ++run_rank_) {
    if (!ir::same(layout.sizes[axis], 1) && !ir::same(layout.strides[axis], length)) break;
    length = length * layout.sizes[axis];
  }
}

Tensor Targets::heads(const Tensor& tensor) const {
  if (run_rank_ == 0) return tensor;
  const View& view = View::of(tensor);
  ir::Layout layout = view.layout;
  // An empty run has no first element.
  for (auto size = layout.sizes.end() - run_rank_; size != layout.sizes.end(); ++size)
    *size = min(*size, 1);
  return view.with(std::move(layout));
}

Expr Targets::starts() const { return record::expr_of(View::of(heads(x_)).positions()); }

Shape Targets::source_shape(const Expr& where) const {
  Shape shape = where.shape();
  const Shape& sizes = View::of(x_).layout.sizes;
  std::copy_backward(sizes.end() - run_rank_, sizes.end(), shape.end());
  return shape;
}

}  // namespace lt::ops
