#pragma once

// Weighs computing an element in its reader's loop against storing its node. Costs count vector
// instructions on a CPU, and symbols take typical values.

#include "passes/fusion/facts.h"
#include "passes/fusion/group.h"

namespace lt::passes {

/// Whether the loop would compute the node's elements so often that storing them is cheaper. It
/// needs them at `copies` different indices, of which this is one.
bool is_cheaper_stored(const ir::Graph& graph, const Group& group, const Element& element,
                       const Facts& facts, std::size_t copies);

/// Whether a loop with a row would compute the element in half-empty vectors, or again in each
/// pass, at a higher cost than that of storing its node.
bool is_wasteful_in_row(const ir::Graph& graph, const Group& group, const Element& element,
                        const Facts& facts);

/// Whether computing the element would take an integer division in each lane, to undo a reshape,
/// which a loop over the node's own shape would not.
bool divides_in_lanes(const ir::Graph& graph, const Group& group, const Element& element);

/// Whether a tensor is large enough that its fusion is worth any thought.
bool is_sizeable(const Shape& shape);

}  // namespace lt::passes
