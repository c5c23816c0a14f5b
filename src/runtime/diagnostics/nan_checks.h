#pragma once

#include "ir/graph/graph.h"
#include "record/site.h"

namespace lt::runtime {

/// For `LT_CHECK_NAN`: adds an output after each of the user's calls, which fails if the call's
/// result holds a NaN. They run in order. A NaN that stays inside an operator is its own business.
ir::Graph with_nan_checks(const ir::Graph& graph, const record::Sites& sites);

}  // namespace lt::runtime
