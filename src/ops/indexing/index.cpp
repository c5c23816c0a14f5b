#include <lt/lt.h>

#include <algorithm>
#include <string>

#include "ops/data_sizes.h"
#include "ops/indexing/targets.h"

namespace lt {

using ops::Expr;
using ops::expr_of;
using ops::fail;
using ops::OpScope;
using ops::to_tensor;

namespace {

const Tensor* as_mask(const IndexItem& item) {
  const auto* tensor = std::get_if<Tensor>(&item);
  return tensor != nullptr && tensor->dtype() == boolean ? tensor : nullptr;
}

/// Requires that the mask has the sizes of `x` from `axis` on.
void require_covers(const Tensor& mask, const Tensor& x, std::int64_t axis) {
  for (std::int64_t i = 0; i < mask.rank(); ++i) {
    ops::require({ops::Relation::equal, mask.dim(i), x.dim(axis + i),
                  "a mask must have the sizes of the dimensions that it indexes", ErrorKind::index},
                 [&] {
                   return ops::describe(mask) + " at dimension " + std::to_string(axis) + " of " +
                          ops::describe(x);
                 });
  }
}

/// A tensor with all items applied but the tensors, which are listed with their dimensions.
struct Indexed {
  Indexed(const Tensor& x, const IndexItems& items) : view(x) {
    const auto count = [&]<class T>(const T& /*kind*/) {
      return std::ranges::count_if(
          items, [](const IndexItem& item) { return std::holds_alternative<T>(item); });
    };
    std::int64_t named = count(Dim()) + count(Slice()) + count(Tensor());
    for (const IndexItem& item : items)
      named += as_mask(item) != nullptr ? as_mask(item)->rank() - 1 : 0;
    if (count(ellipsis) > 1) fail(ErrorKind::index, "there may be only one ellipsis");
    if (named > x.rank())
      fail(ErrorKind::index,
           ops::describe(x) + " cannot take " + std::to_string(named) + " indices");
    std::int64_t axis = 0;
    for (const IndexItem& item : items) {
      if (const auto* position = std::get_if<Dim>(&item)) {
        view = view.select(axis, *position);
      } else if (const auto* range = std::get_if<Slice>(&item)) {
        view = view.slice(axis++, range->start, range->end, range->step);
      } else if (const Tensor* mask = as_mask(item)) {
        add_mask(*mask, axis);
        axis = axes.back() + 1;
      } else if (const auto* tensor = std::get_if<Tensor>(&item)) {
        lookups.push_back({ops::indices_of(*tensor), view.dim(axis), /*in_range=*/false});
        axes.push_back(axis++);
      } else if (std::holds_alternative<NewAxis>(item)) {
        view = view.unsqueeze(axis++);
      } else {
        axis += x.rank() - named;
      }
    }
  }

  /// A mask stands for the positions of its true elements. A 0-d one adds a dimension.
  void add_mask(const Tensor& mask, std::int64_t axis) {
    require_covers(mask, view, axis);
    if (mask.rank() == 0) view = view.unsqueeze(axis);
    Dim span = 1;
    for (std::int64_t i = 0; i < std::max<std::int64_t>(mask.rank(), 1); ++i) {
      axes.push_back(axis + i);
      span = span * view.dim(axis + i);
    }
    lookups.push_back({ops::true_positions(expr_of(mask)), span, /*in_range=*/true});
  }

  /// Applies the tensors to a value with the shape of `view`. Their broadcast shape takes the place
  /// of their dimensions if those are adjacent, and otherwise comes first.
  Expr applied_to(const Expr& values) const {
    Shape common;
    for (const Lookup& lookup : lookups)
      common = ops::broadcast_shape(common, lookup.index.shape());
    const Dim count = ir::product(common);
    const bool adjacent = axes.back() - axes.front() + 1 == std::ssize(axes);
    const std::int64_t first = adjacent ? axes.front() : 0;

    // All indexed dimensions become one, and the tensors one index into it.
    const ir::Layout source = ir::row_major(values.shape());
    ir::Layout others;
    for (std::int64_t axis = 0; axis < values.rank(); ++axis) {
      if (std::ranges::count(axes, axis) != 0) continue;
      others.sizes.push_back(source.sizes[axis]);
      others.strides.push_back(source.strides[axis]);
    }
    Dim span = lookups.front().span;
    Expr flat = lookups.front().positions(common);
    for (const Lookup& lookup : std::span(lookups).subspan(1)) {
      flat = flat * flat.like(lookup.span) + lookup.positions(common);
      span = span * lookup.span;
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
    return entries(prim::unchecked_gather, values.viewed(std::move(gathered)).reshaped(merged),
                   first, flat.reshaped({count}))
        .reshaped(result);
  }

  /// An index into one dimension, or into the several that a mask covers.
  struct Lookup {
    /// An index that is out of range stays as it is, so that the error names it.
    Expr positions(const Shape& shape) const {
      if (in_range) return index.broadcast(shape);
      const Expr given = index.broadcast(shape);
      const Expr from_end = (given < given.like(0)) & (given.like(-span) <= given);
      return checked(select(from_end, given + given.like(span), given), span);
    }

    Expr index;
    Dim span;
    bool in_range;
  };

  Tensor view;
  std::vector<std::int64_t> axes;
  std::vector<Lookup> lookups;
};

/// Without leading sizes of 1 beyond `rank`, which an assignment ignores.
Operand trimmed(const Operand& value, std::int64_t rank) {
  if (!value.is_tensor()) return value;
  Tensor tensor = value.tensor();
  while (tensor.rank() > rank) {
    ops::require(
        {ops::Relation::equal, tensor.dim(0), 1,
         "the value must not have more dimensions than its place, beyond leading sizes of 1"},
        [&] { return ops::describe(value.tensor()) + " for " + std::to_string(rank); });
    tensor = tensor[0];
  }
  return tensor;
}

}  // namespace

IndexItem::IndexItem(const IndexItem& other) = default;
IndexItem& IndexItem::operator=(const IndexItem& other) = default;
IndexItem::~IndexItem() = default;

Tensor index(const Input& x, const IndexItems& items) {
  const OpScope scope("index", x);
  const Indexed indexed(x, items);
  return indexed.lookups.empty() ? indexed.view
                                 : to_tensor(indexed.applied_to(expr_of(indexed.view)));
}

Tensor index_put_(const Input& x, const IndexItems& items, const Operand& value) {
  const OpScope scope("index_put_", x);
  const Tensor* mask = items.size() == 1 ? as_mask(items[0]) : nullptr;
  if (mask != nullptr && mask->rank() == x.rank() &&
      (!value.is_tensor() || value.tensor().rank() == 0)) {
    // One value for all needs no positions, and so no count of them.
    require_covers(*mask, x, 0);
    return masked_fill_(x, to_tensor(expr_of(*mask).reshaped(x.shape())), value);
  }
  const Indexed indexed(x, items);
  if (indexed.lookups.empty()) {
    const Operand source = trimmed(value, indexed.view.rank());
    source.is_tensor() ? copy_(indexed.view, source.tensor()) : fill_(indexed.view, source);
    return x;
  }
  const ops::Targets targets(indexed.view, indexed.axes.back() + 1);
  const Expr where = indexed.applied_to(targets.starts());
  const Shape shape = targets.source_shape(where);
  const Operand source = trimmed(value, where.rank());
  source.is_tensor() ? ops::require_broadcasts(source.tensor().shape(), shape)
                     : ops::require_single(source, x.dtype());
  ops::View::of(indexed.view)
      .scatter(ops::value_of(where),
               ops::value_of(ops::operand_as(source, x.dtype(), x.dtype(), shape)),
               ir::Combine::replace);
  return x;
}

}  // namespace lt
