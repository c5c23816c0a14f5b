#pragma once

#include <string>

#include "ir/graph.h"
#include "runtime/insight/outline.h"

namespace lt::runtime {

/// A node for each primitive, and a cluster for each of the user's calls.
std::string to_graphviz(const ir::Graph& graph, const Sites& sites);

/// A node for each of the user's calls, and a cluster for each kernel. Repeated layers appear once.
std::string to_graphviz(const ir::Plan& plan, const Outline& outline);

}  // namespace lt::runtime
