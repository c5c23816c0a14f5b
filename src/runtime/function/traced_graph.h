#pragma once

#include <lt/compile.h>

#include <vector>

#include "ir/graph/graph.h"
#include "record/random_stream.h"
#include "record/value.h"
#include "runtime/function/signature.h"

namespace lt::runtime {

/// What tracing a function's body gives.
struct TracedGraph {
  TracedGraph(const Function::Body& body, const std::vector<Spec>& specs, Signature signature,
              ir::DeviceId device, const record::Site& compile);

  /// Valid while this object stays where it is.
  record::Sites sites_by_origin() const {
    return record::Sites([this](int node) -> const record::Site& { return sites[node]; });
  }

  /// Its parameters are the arguments and then `constants`. Its outputs are the results and then
  /// the new value of each argument in `written`.
  ir::Graph graph;
  std::vector<record::Site> sites;  ///< By `Origin::node`.
  /// All that depends on captured tensors alone, as far as it is worth storing. Not yet evaluated.
  std::vector<record::ValueRef> constants;
  std::vector<Shape> result_shapes;
  std::vector<Spec> result_specs;  ///< In the caller's symbols, where the others have slots.
  std::vector<std::size_t> written;
  /// The generators that it draws from. The slots after those of the signature hold their
  /// positions.
  std::vector<std::shared_ptr<record::RandomStream>> streams;
  std::int64_t slot_count = 0;  ///< With those that nodes define, which come last.
};

}  // namespace lt::runtime
