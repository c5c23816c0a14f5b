#pragma once

// What `lt::report` remembers about the user's lines. It grows with their number alone.

#include <lt/report.h>

#include <string>
#include <vector>

#include "ir/graph/graph.h"
#include "runtime/diagnostics/profile.h"

namespace lt::runtime {

/// The running call has compiled this graph, from `start` until now.
void note_compile(const ir::Graph& graph, const record::Sites& sites, Clock::time_point start);
void note_evaluation(const record::Site& site);
void note_fallback(const record::Site& site, const std::string& reason);

std::vector<Finding> findings();

}  // namespace lt::runtime
