#include "ir/size/layout.h"

#include <algorithm>
#include <utility>

namespace lt::ir {
namespace {

/// The positive number that `unit` must be multiplied by to give `size`, if there is one.
std::optional<std::int64_t> multiple_of(const Dim& size, const Dim& unit) {
  if (same(size, unit)) return 1;
  if (same(size, 0) || same(unit, 0)) return {};
  const std::int64_t times = Polynomial::terms_of(size).front().coefficient /
                             Polynomial::terms_of(unit).front().coefficient;
  return times > 0 && same(size, unit * times) ? std::optional(times) : std::nullopt;
}

/// `compose`, if `outer` only reorders, repeats and slices the dimensions of `inner`, and begins
/// inside one of them. That is the usual case, and takes no proof about positions.
std::optional<Layout> compose_by_dimensions(const Layout& outer, const Layout& inner) {
  const std::vector<Dim> dense = row_major(inner.sizes).strides;
  Layout result{outer.sizes, std::vector<Dim>(outer.sizes.size()), inner.offset};
  std::vector<std::int64_t> starts(dense.size());
  bool has_start = same(outer.offset, 0);
  for (std::size_t k = 0; k < dense.size() && !has_start; ++k) {
    starts[k] = multiple_of(outer.offset, dense[k]).value_or(0);
    has_start = starts[k] > 0;
    result.offset = result.offset + (inner.strides[k] * starts[k]);
  }
  if (!has_start) return {};
  std::vector<bool> is_used(dense.size());
  const auto takes = [&](std::size_t i, std::size_t k) {
    const auto step = is_used[k] ? std::nullopt : multiple_of(outer.strides[i], dense[k]);
    if (!step || !provably_lt(((outer.sizes[i] - 1) * *step) + starts[k], inner.sizes[k]))
      return false;
    is_used[k] = true;
    result.strides[i] = inner.strides[k] * *step;
    return true;
  };
  for (std::size_t i = 0; i < outer.sizes.size(); ++i) {
    if (same(outer.sizes[i], 1) || same(outer.strides[i], 0)) continue;
    std::size_t k = 0;
    while (k < dense.size() && !takes(i, k)) ++k;
    if (k == dense.size()) return {};
  }
  for (std::size_t k = 0; k < dense.size(); ++k) {
    if (!is_used[k] && starts[k] > 0 && !provably_lt(starts[k], inner.sizes[k])) return {};
  }
  return result;
}

}  // namespace

Layout settled(Layout layout) {
  for_each_size(layout, [](Dim& size) { size = settled(size); });
  return layout;
}

Shape settled(Shape sizes) {
  for (Dim& size : sizes) size = settled(size);
  return sizes;
}

Layout row_major(const Shape& sizes) {
  Layout layout{sizes, std::vector<Dim>(sizes.size()), 0};
  Dim stride = 1;
  for (std::size_t i = sizes.size(); i-- > 0;) {
    layout.strides[i] = stride;
    if (i > 0 && !same(sizes[i], 0)) stride = stride * sizes[i];
  }
  return layout;
}

Layout transposed(Layout layout, std::int64_t a, std::int64_t b) {
  std::swap(layout.sizes[a], layout.sizes[b]);
  std::swap(layout.strides[a], layout.strides[b]);
  return layout;
}

Layout broadcast_layout(const Layout& layout, const Shape& sizes) {
  Layout result{sizes, std::vector<Dim>(sizes.size()), layout.offset};
  const std::size_t added = sizes.size() - layout.sizes.size();
  for (std::size_t i = 0; i < layout.sizes.size(); ++i) {
    const Dim& size = layout.sizes[i];
    // The factor is 0 for a size of 1 and 1 above; for a symbol, it is chosen at run time.
    result.strides[added + i] = same(size, sizes[added + i])
                                    ? layout.strides[i]
                                    : layout.strides[i] * min(max(size - 1, 0), 1);
  }
  return result;
}

bool is_contiguous(const Layout& layout) {
  if (std::ranges::any_of(layout.sizes, [](const Dim& size) { return same(size, 0); })) return true;
  Dim expected = 1;
  for (std::size_t i = layout.sizes.size(); i-- > 0;) {
    if (layout.sizes[i].max() > 1 && !same(layout.strides[i], expected)) return false;
    expected = expected * layout.sizes[i];
  }
  return true;
}

bool is_identity(const Layout& layout, const Dim& count) {
  return same(layout.offset, 0) && is_contiguous(layout) && same(product(layout.sizes), count);
}

Layout coalesced(const Layout& layout) {
  Layout result{{}, {}, layout.offset};
  for (std::size_t i = 0; i < layout.sizes.size(); ++i) {
    const Dim& size = layout.sizes[i];
    const Dim& stride = layout.strides[i];
    if (same(size, 1)) continue;
    if (!result.sizes.empty() && same(result.strides.back(), stride * size)) {
      result.sizes.back() = result.sizes.back() * size;
      result.strides.back() = stride;
    } else {
      result.sizes.push_back(size);
      result.strides.push_back(stride);
    }
  }
  return result;
}

std::optional<Layout> reshaped(const Layout& layout, const Shape& sizes) {
  Layout result = row_major(sizes);
  result.offset = layout.offset;
  if (is_contiguous(layout)) return result;
  // Each run of evenly spaced elements must be used up by whole new dimensions.
  const Layout runs = coalesced(layout);
  std::size_t next = sizes.size();
  for (std::size_t run = runs.sizes.size(); run-- > 0;) {
    Dim count = 1;
    while (next > 0 && (!same(count, runs.sizes[run]) || same(sizes[next - 1], 1))) {
      result.strides[--next] = count * runs.strides[run];
      count = count * sizes[next];
    }
    if (!same(count, runs.sizes[run])) return std::nullopt;
  }
  if (next != 0) return std::nullopt;
  return result;
}

std::optional<Layout> inverse(const Layout& layout, const Shape& storage) {
  if (!same(layout.offset, 0)) return std::nullopt;
  Layout runs = coalesced(layout);
  std::vector<Dim> source_strides = row_major(runs.sizes).strides;
  Layout back;
  Dim covered = 1;
  while (!runs.sizes.empty()) {
    const auto found =
        std::ranges::find_if(runs.strides, [&](const Dim& s) { return same(s, covered); });
    if (found == runs.strides.end()) return std::nullopt;
    const auto i = found - runs.strides.begin();
    back.sizes.insert(back.sizes.begin(), runs.sizes[i]);
    back.strides.insert(back.strides.begin(), source_strides[i]);
    covered = covered * runs.sizes[i];
    runs.sizes.erase(runs.sizes.begin() + i);
    runs.strides.erase(found);
    source_strides.erase(source_strides.begin() + i);
  }
  if (!same(covered, product(storage))) return std::nullopt;
  return back;
}

std::pair<Layout, Layout> product_terms(const Shape& a, const Shape& b) {
  Layout left = row_major(a);
  left.sizes.insert(left.sizes.end() - 1, b.back());
  left.strides.insert(left.strides.end() - 1, 0);
  Layout right{left.sizes, row_major(b).strides, 0};
  right.strides.push_back(std::exchange(right.strides[a.size() - 2], 0));
  return {std::move(left), std::move(right)};
}

std::optional<bool> overlaps_itself(const Layout& layout) {
  const Dim count = product(layout.sizes);
  if (same(count, 0)) return false;
  // No overlap is possible along a dimension whose steps clear all the others put together.
  Layout rest = coalesced(layout);
  for (auto i = std::ssize(rest.sizes); i-- > 0;) {
    if (!provably_lt(reach(rest) - (rest.sizes[i] - 1) * rest.strides[i], rest.strides[i]))
      continue;
    rest.sizes.erase(rest.sizes.begin() + i);
    rest.strides.erase(rest.strides.begin() + i);
    i = std::ssize(rest.sizes);
  }
  if (rest.sizes.empty()) return false;
  if (!count.is_constant() || !reach(rest).is_constant()) return std::nullopt;
  if (product(rest.sizes).value() > reach(rest).value() + 1) return true;
  std::vector<std::int64_t> places = {0};
  for (std::size_t i = 0; i < rest.sizes.size(); ++i) {
    const std::size_t so_far = places.size();
    for (std::size_t k = 0; k < so_far * (rest.sizes[i].value() - 1); ++k)
      places.push_back(places[k] + rest.strides[i].value());
  }
  std::ranges::sort(places);
  return std::ranges::adjacent_find(places) != places.end();
}

Dim reach(const Layout& layout) {
  Dim distance = 0;
  for (std::size_t i = 0; i < layout.sizes.size(); ++i) {
    distance = distance + (layout.sizes[i] - 1) * layout.strides[i];
  }
  return distance;
}

Dim locate(const Layout& layout, const Dim& index) {
  const Layout runs = coalesced(layout);
  Dim result = runs.offset;
  Dim rest = index;
  for (std::size_t i = runs.sizes.size(); i-- > 0;) {
    // The index is in range, so what is left at the outermost dimension needs no remainder.
    const Division parts = i == 0 ? Division{0, rest} : divide(rest, runs.sizes[i]);
    result = result + parts.remainder * runs.strides[i];
    rest = parts.quotient;
  }
  return result;
}

std::vector<Dim> axes_over(const Shape& sizes) {
  std::vector<Dim> axes;
  axes.reserve(sizes.size());
  for (const Dim& size : sizes) {
    axes.push_back(index_symbol(Factor::Kind::axis, std::ssize(axes), size));
  }
  return axes;
}

Dim position(const Layout& layout, std::span<const Dim> coordinates) {
  Dim result = layout.offset;
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    result = result + coordinates[i] * layout.strides[i];
  }
  return result;
}

Affine split_affine(const Dim& index, std::span<const Dim> axes) {
  Affine result{std::vector<Dim>(axes.size()), 0, 0};
  const auto varies = [](const FactorRef& factor) {
    return factor->is_symbol() ? factor->is_index()
                               : any_factor(factor->a, &Factor::is_index) ||
                                     any_factor(factor->b, &Factor::is_index);
  };
  for (Term term : Polynomial::terms_of(index)) {
    const auto moving = std::ranges::find_if(term.factors, varies);
    if (moving == term.factors.end()) {
      result.offset = result.offset + to_dim(term);
      continue;
    }
    const auto axis = std::ranges::find_if(axes, [&](const Dim& candidate) {
      return !candidate.is_constant() && std::is_eq(compare(*as_factor(candidate), **moving));
    });
    if (axis == axes.end() || std::any_of(moving + 1, term.factors.end(), varies)) {
      result.rest = result.rest + to_dim(term);
      continue;
    }
    term.factors.erase(moving);
    Dim& stride = result.strides[axis - axes.begin()];
    stride = stride + to_dim(term);
  }
  return result;
}

std::optional<Layout> compose(const Layout& outer, const Layout& inner) {
  // An empty layout has no position to locate.
  if (std::ranges::any_of(inner.sizes, [](const Dim& size) { return same(size, 0); })) return {};
  if (std::optional<Layout> reordered = compose_by_dimensions(outer, inner)) return reordered;
  const std::vector<Dim> axes = axes_over(outer.sizes);
  Affine affine = split_affine(locate(inner, position(outer, axes)), axes);
  const auto may_be_negative = [&](const Dim& stride) {
    return !provably_nonnegative(stride, inner.sizes);
  };
  if (!same(affine.rest, 0) || std::ranges::any_of(affine.strides, may_be_negative)) {
    return std::nullopt;
  }
  return Layout{outer.sizes, std::move(affine.strides), affine.offset};
}

}  // namespace lt::ir
