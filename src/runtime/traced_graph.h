#pragma once

#include <lt/compile.h>

#include <vector>

#include "ir/graph.h"
#include "runtime/random_stream.h"
#include "runtime/signature.h"
#include "runtime/value.h"

namespace lt::runtime {

/// What tracing a function's body gives.
struct TracedGraph {
  TracedGraph(const Function::Body& body, const std::vector<Spec>& specs, Signature signature,
              ir::DeviceId device, const Site& compile);

  /// Its parameters are the arguments and then `constants`. Its outputs are the results and then
  /// the new value of each argument in `written`, and last its measures.
  ir::Graph graph;
  std::vector<Site> sites;  ///< By origin.
  /// All that depends on captured tensors alone, as far as it is worth storing. Not yet evaluated.
  std::vector<ValueRef> constants;
  std::vector<Shape> result_shapes;
  std::vector<Spec> result_specs;  ///< In the caller's symbols, where the others have slots.
  std::vector<std::size_t> written;
  std::vector<Draw> draws;      ///< They fill the slots after those of the signature.
  std::int64_t slot_count = 0;  ///< With those of the measures, which come last.
};

}  // namespace lt::runtime
