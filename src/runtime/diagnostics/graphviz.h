#pragma once

#include <string>

#include "ir/graph/graph.h"
#include "runtime/diagnostics/outline.h"

namespace lt::runtime {

/// A node for each primitive, and a cluster for each of the user's calls.
std::string to_graphviz(const ir::Graph& graph, const record::Sites& sites);

/// A node for each of the user's calls, and a cluster for each kernel. Repeated layers appear once.
std::string to_graphviz(const ir::Plan& plan, const Outline& outline);

}  // namespace lt::runtime
