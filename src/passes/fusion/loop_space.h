#pragma once

// Shapes a group's iteration space so that its accesses are as simple, and its loops as long, as
// they can be. Neither step changes the order in which points are visited.

#include <vector>

#include "passes/fusion/group.h"

namespace lt::passes {

/// Moves the row last, and splits each other axis `i` that an index divides: `i = c*(i/c) + i%c`.
/// The last axis of an epilogue stays whole.
void arrange_axes(Group& group);

/// Drops axes of extent 1, and joins neighbours that all `forms` step through evenly. With
/// `keep_last`, the last axis is left as it is.
void merge_axes(Shape& extents, std::vector<ir::Affine>& forms, bool keep_last);

}  // namespace lt::passes
