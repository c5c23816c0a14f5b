#pragma once

// A scalar Jacobi solver in extended precision. The vector solvers form fourth powers, and so must
// treat as 0 whatever is far below a matrix's largest entry. A matrix in which that may have hidden
// a real value is solved again here, in a type whose range holds all those powers.

#include <cstdint>

#include "kernels/linalg/spectral_problem.h"

namespace lt::kernels {

/// Solves matrix `index` again and overwrites its results. The vector solver has found `tiny`
/// values below `resolution` times the largest entry, where it is not reliable. Does nothing if
/// such values can only be 0 or rounding error.
void refine_tiny_values(const SpectralProblem& problem, std::int64_t index, int tiny,
                        double resolution);

}  // namespace lt::kernels
