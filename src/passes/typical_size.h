#pragma once

#include "ir/size/size.h"

namespace lt::passes {

/// A guess at a size, for weighing one way to compute something against another. No result may
/// depend on it.
double typical(const Dim& size);
/// The same for the number of elements.
double typical(const Shape& shape);

}  // namespace lt::passes
