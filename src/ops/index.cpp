#include <lt/lt.h>

#include <algorithm>
#include <string>

#include "ops/indexing.h"

namespace lt {

using ops::Call;
using ops::Expr;
using ops::fail;

namespace {

/// A tensor with all items applied but the tensors, which are listed with their dimensions.
struct Indexed {
  Indexed(const Tensor& x, const IndexItems& items) : view(x) {
    const auto count = [&]<class T>(T /*kind*/) { return std::ranges::count_if(items, [](const IndexItem& item) { return std::holds_alternative<T>(item); }); };
    const std::int64_t named = count(Dim()) + count(Slice()) + count(Tensor());
    if (count(ellipsis) > 1) fail(ErrorKind::index, "there may be only one ellipsis");
    if (named > x.rank()) fail(ErrorKind::index, ops::describe(x) + " cannot take " + std::to_string(named) + " indices");
    std::int64_t axis = 0;
    for (const IndexItem& item : items) {
      if (const auto* position = std::get_if<Dim>(&item)) {
        view = view.select(axis, *position);
      } else if (const auto* range = std::get_if<Slice>(&item)) {
        view = view.slice(axis++, range->start, range->end, range->step);
      } else if (const auto* tensor = std::get_if<Tensor>(&item)) {
        axes.push_back(axis++);
        tensors.push_back(*tensor);
      } else if (std::holds_alternative<NewAxis>(item)) {
        view = view.unsqueeze(axis++);
      } else {
        axis += x.rank() - named;
      }
    }
  }

  /// Applies the tensors to a value with the shape of `view`. Their broadcast shape takes the place
  /// of their dimensions if those are adjacent, and otherwise comes first.
  Expr applied_to(const Expr& values) const {
    Shape common;
    for (const Tensor& tensor : tensors) common = ops::broadcast_shape(common, tensor.shape());
    const Dim count = ir::product(common);
    const bool adjacent = axes.back() - axes.front() + 1 == std::ssize(axes);
    const std::int64_t first = adjacent ? axes.front() : 0;

    // All indexed dimensions become one, and the tensors one index into it.
    const ir::Layout source = ir::row_major(values.shape());
    ir::Layout others;
    Dim span = 1;
    Expr flat = Expr::literal(0, i64, common);
    for (std::int64_t axis = 0; axis < values.rank(); ++axis) {
      const auto found = std::ranges::find(axes, axis);
      if (found == axes.end()) {
        others.sizes.push_back(source.sizes[axis]);
        others.strides.push_back(source.strides[axis]);
        continue;
      }
      const Expr position = wrapped(tensors[found - axes.begin()], source.sizes[axis]).broadcast(common);
      flat = flat * flat.like(source.sizes[axis]) + position;
      span = span * source.sizes[axis];
    }
    ir::Layout gathered = others;
    for (std::int64_t i = 0; i < std::ssize(axes); ++i) {
      gathered.sizes.insert(gathered.sizes.begin() + first + i, source.sizes[axes[i]]);
      gathered.strides.insert(gathered.strides.begin() + first + i, source.strides[axes[i]]);
    }
    Shape merged = others.sizes;
    merged.insert(merged.begin() + first, span);
    Shape result = others.sizes;
    result.insert(result.begin() + first, common.begin(), common.end());
    return entries(ops::Op::pick, values.viewed(std::move(gathered)).reshaped(merged), first, flat.reshaped({count})).reshaped(result);
  }

  /// An index that is out of range stays as it is, so that the error names it.
  static Expr wrapped(const Tensor& tensor, const Dim& size) {
    const Expr index = ops::indices_of(tensor);
    const Expr from_end = (index < index.like(0)) & (index.like(-size) <= index);
    return checked(select(from_end, index + index.like(size), index), size);
  }

  Tensor view;
  std::vector<std::int64_t> axes;
  std::vector<Tensor> tensors;
};

/// Without leading sizes of 1 beyond `rank`, which an assignment ignores.
Operand trimmed(const Operand& value, std::int64_t rank) {
  if (!value.is_tensor()) return value;
  Tensor tensor = value.tensor();
  while (tensor.rank() > rank && ir::same(tensor.dim(0), 1)) tensor = tensor[0];
  return tensor;
}

}  // namespace

Tensor index(const Input& x, const IndexItems& items) {
  const Call call("index", x);
  const Indexed indexed(x, items);
  return indexed.tensors.empty() ? indexed.view : indexed.applied_to(Expr::of(indexed.view)).tensor();
}

Tensor index_put_(const Input& x, const IndexItems& items, const Operand& value) {
  const Call call("index_put_", x);
  const Indexed indexed(x, items);
  if (indexed.tensors.empty()) {
    const Operand source = trimmed(value, indexed.view.rank());
    source.is_tensor() ? copy_(indexed.view, source.tensor()) : fill_(indexed.view, source);
    return x;
  }
  const ops::View& target = ops::View::of(indexed.view);
  const Expr where = indexed.applied_to(Expr(target.positions()));
  const Operand source = trimmed(value, where.rank());
  source.is_tensor() ? ops::require_broadcasts(source.tensor().shape(), where.shape()) : ops::require_single(source, x.dtype());
  target.scatter(where.value(), ops::operand_as(source, x.dtype(), x.dtype(), where.shape()).value(), ir::Combine::replace);
  return x;
}

}  // namespace lt
