#pragma once

// The vector solvers square their numbers twice, and so take for 0 whatever is far below a matrix's
// largest entry. A matrix in which that may have hidden a real value is solved again here: alone,
// and in a type whose range holds all those powers.

#include <cstdint>

#include "kernels/linalg/spectral_problem.h"

namespace lt::kernels {

/// For a small matrix of the batch that has been solved, and has `tiny` values too small for the
/// vector solver to vouch for. Those are under `resolution` times its largest entry. Writes its
/// results anew, unless such values can be nothing but 0 or rounding.
void refine_tiny_values(const SpectralProblem& problem, std::int64_t index, int tiny,
                        double resolution);

}  // namespace lt::kernels
