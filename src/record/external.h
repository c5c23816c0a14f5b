#pragma once

// Reads and writes of memory that the host may change, or free, between any two calls. Neither is
// left pending when its operator returns.

#include <memory>
#include <vector>

#include "record/cell.h"

namespace lt::record {

/// From now on, the cell's elements are those in `memory`.
void make_external(Cell& cell, std::shared_ptr<std::byte> memory);

/// Records a view of the cell's elements. `finish_external_reads` must see whatever is made of it.
ValueRef read_external(const Cell& cell, const ir::Layout& layout, std::uint64_t tensor);

/// Frees a value that is about to leave its operator from external memory: by evaluating it, or by
/// copying what it reads there, whichever takes less memory.
void finish_external_reads(const ValueRef& value);

/// Evaluates the write, whose first operand is yet to be added, in the cell's memory.
void write_external(Cell& cell, ir::Operation write, std::vector<ValueRef> operands,
                    Provenance provenance);

}  // namespace lt::record
