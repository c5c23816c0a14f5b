#pragma once

// Primitives that compute nothing: the leaves of a graph, views and writes, and the nodes that the
// executor carries out itself.

#include "ir/graph/device_id.h"
#include "ir/graph/operation.h"
#include "ir/size/layout.h"

namespace lt::ir {

struct ParameterIndex {
  std::int64_t index = 0;
  auto fields() { return ir::fields({{"index", &index}}); }
};

struct Fill {
  Constant value;  ///< Of the node's type, or else a size, which is converted to that.
  auto fields() { return ir::fields({{"value", &value}}); }
};

/// Where some elements lie among those of the first operand.
struct Strides {
  std::vector<Dim> strides;
  Dim offset = 0;
  auto fields() { return ir::fields({{"strides", &strides}, {"offset", &offset}}); }
};

struct Result {
  std::int64_t index = 0;
  /// When lazy code evaluates a result, it also stores the others whose cost is no higher.
  std::int64_t cost = 0;
  auto fields() { return ir::fields({{"index", &index}, {"cost", &cost}}); }
};

struct Measure {
  Dim symbol;
  auto fields() { return ir::fields({{"symbol", &symbol}}); }
};

struct Reserve {
  Dim symbol;
  Dim stream;  ///< The position of the generator among those of the run.
  Dim count;
  auto fields() {
    return ir::fields({{"symbol", &symbol}, {"stream", &stream}, {"count", &count}});
  }
};

struct Define {
  Dim symbol;
  Dim size;
  auto fields() { return ir::fields({{"symbol", &symbol}, {"size", &size}}); }
};

struct TransferTarget {
  std::int64_t device = kCpu;
  auto fields() { return ir::fields({{"device", &device}}); }
};

}  // namespace lt::ir

namespace lt::prim {

/// () with `ParameterIndex`: an input of the graph.
extern const ir::Primitive parameter;
/// () with `Fill`: the same number everywhere.
extern const ir::Primitive fill;
/// (): a base whose elements will all be written, so that it never needs filling.
extern const ir::Primitive uninitialized;
/// (): the i64 elements 0, 1, 2, ...
extern const ir::Primitive iota;

/// (x) with `Strides`: those elements of x.
extern const ir::Primitive view;
/// (x, y) with `Strides`: x, with y in the place of those elements.
extern const ir::Primitive update;
/// An `update` as it is recorded. `functionalize` finds those that replace every element.
extern const ir::Primitive write;

/// (producer) with `Result`: one result of a primitive that has several. Only those that are still
/// in the graph when it is planned get computed.
extern const ir::Primitive result;
/// (x) with `Measure`: gives the symbol the value of the 0-d i64 x. Nothing reads the node itself.
extern const ir::Primitive measure;
/// () with `Reserve`: takes a range of a generator's counter, and gives the symbol its start.
extern const ir::Primitive reserve;
/// () with `Define`: gives the symbol the value of a size, which the host works out once.
extern const ir::Primitive define;
/// (x) with `TransferTarget`: x, in the memory of that device.
extern const ir::Primitive transfer;

}  // namespace lt::prim

namespace lt::ir {

inline Operation view_operation(Layout layout) {
  return {prim::view,
          Strides{std::move(layout.strides), layout.offset},
          {f32, std::move(layout.sizes)}};
}

/// The layout of a `view`, or with the sizes of its source that of a `write` or an `update`.
inline Layout layout_of(const Operation& operation, const Shape& sizes) {
  const auto& [strides, offset] = operation.as<Strides>();
  return {sizes, strides, offset};
}
inline Layout layout_of(const Operation& view) { return layout_of(view, view.type.shape); }

inline std::int64_t parameter_index(const Operation& parameter) {
  return parameter.as<ParameterIndex>().index;
}

}  // namespace lt::ir
