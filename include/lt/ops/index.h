#pragma once

// Python's `x[...]`.

#include <lt/tensor.h>
#include <initializer_list>

#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace lt {

/// `start:end:step`.
struct Slice {
  std::optional<Dim> start{};
  std::optional<Dim> end{};
  Dim step = 1;
};

struct Ellipsis {};
struct NewAxis {};
/// `...`
inline constexpr Ellipsis ellipsis;
/// `None`
inline constexpr NewAxis newaxis;

/// An integer, a `Slice`, a tensor of integers, a mask, `ellipsis` or `newaxis`.
class IndexItem : public std::variant<Dim, Slice, Tensor, Ellipsis, NewAxis> {
 public:
  using variant::variant;
  /// Neither `{}` nor `{0, 1}` is an item: write a `Slice`, or a tensor of indices.
  IndexItem() = delete;
  IndexItem(std::initializer_list<Dim>) = delete;
  // Were these inline, GCC 12 would warn at -O3 about the alternatives that are not in use.
  LT_API IndexItem(const IndexItem& other);
  LT_API IndexItem& operator=(const IndexItem& other);
  LT_API ~IndexItem();
};

/// A list of items. `{0}` is the one item 0.
class IndexItems : public std::vector<IndexItem> {
 public:
  IndexItems(std::initializer_list<IndexItem> items) : vector(items) {}
  IndexItems(std::vector<IndexItem> items) : vector(std::move(items)) {}
};

/// A view, unless some item is a tensor. Negative indices count from the end.
LT_API Tensor index(const Input& x, const IndexItems& items);
/// `x[items] = value`. Of several writes to one element, the last stays.
LT_API Tensor index_put_(const Input& x, const IndexItems& items, const Operand& value);

}  // namespace lt
