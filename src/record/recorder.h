#pragma once

// Between `ir::Expr` and the recorded graph.

#include "ir/graph/expr.h"
#include "record/value.h"

namespace lt::record {

/// Records a node. A trace keeps it if it must run whether or not it is read.
ValueRef record_node(ir::Operation operation, std::vector<ValueRef> inputs,
                     Provenance provenance = {});

/// The builder that does this for expressions. Every `SiteScope` installs it.
ir::Builder& recorder();

inline ir::Expr expr_of(ValueRef value) {
  const ir::TensorType& type = value->type();
  return {{std::move(value)}, type};
}

inline ValueRef value_of(const ir::Expr& expr) {
  return std::static_pointer_cast<Value>(expr.handle().owner);
}

}  // namespace lt::record
