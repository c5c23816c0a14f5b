#pragma once

#include <lt/shape.h>

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ir/size/size.h"

namespace lt::ir {

/// Where a tensor's elements lie in flat storage: element (i, j, ...) is at
/// offset + i * strides[0] + j * strides[1] + ... Only the `reverse` primitive has negative
/// strides.
struct Layout {
  Shape sizes;
  std::vector<Dim> strides;
  Dim offset = 0;
};

/// Calls `visit` on each size, stride and offset.
template <class Self, class Visit>
  requires std::same_as<std::remove_const_t<Self>, Layout>
void for_each_size(Self& layout, const Visit& visit) {
  for (auto& size : layout.sizes) visit(size);
  for (auto& stride : layout.strides) visit(stride);
  visit(layout.offset);
}

/// As `settled` for a size.
Layout settled(Layout layout);
Shape settled(Shape sizes);

Layout row_major(const Shape& sizes);

Layout transposed(Layout layout, std::int64_t a, std::int64_t b);

/// The layout that shows `layout` at a shape that it broadcasts to.
Layout broadcast_layout(const Layout& layout, const Shape& sizes);

/// Whether the elements follow each other in row-major order for every value of the symbols.
bool is_contiguous(const Layout& layout);

/// Whether the layout is all of `count` elements in their own order.
bool is_identity(const Layout& layout, const Dim& count);

/// The same elements in the same order, with no dimension of size 1 and none that could be merged.
Layout coalesced(const Layout& layout);

/// The same elements under another shape with as many, if strides can express that.
std::optional<Layout> reshaped(const Layout& layout, const Shape& sizes);

/// If the layout visits each of the elements of `storage` once, the layout that leads back: it has
/// the storage's order, and positions that count through `layout` in row-major order.
std::optional<Layout> inverse(const Layout& layout, const Shape& storage);

/// Views of [batch..., m, k] and [batch..., k, n] as [batch..., m, n, k]: the factors of each term
/// of their matrix product.
std::pair<Layout, Layout> product_terms(const Shape& a, const Shape& b);

/// Whether two elements lie in one place. Empty if that depends on a symbol.
std::optional<bool> overlaps_itself(const Layout& layout);

/// The distance from the first element to the last. Meaningless if there are none.
Dim reach(const Layout& layout);

/// The position in storage of the layout's `index`th element in row-major order.
Dim locate(const Layout& layout, const Dim& index);

/// A loop axis for each size, numbered from 0.
std::vector<Dim> axes_over(const Shape& sizes);

/// The position in storage of the element with these coordinates.
Dim position(const Layout& layout, std::span<const Dim> coordinates);

/// index = offset + strides . axes + rest, where only `rest` mentions an axis or a looked-up index.
struct Affine {
  std::vector<Dim> strides;
  Dim offset = 0;
  Dim rest = 0;
};
Affine split_affine(const Dim& index, std::span<const Dim> axes);

/// One layout for `outer` applied to the row-major result of `inner`, if strides can express it.
std::optional<Layout> compose(const Layout& outer, const Layout& inner);

}  // namespace lt::ir
