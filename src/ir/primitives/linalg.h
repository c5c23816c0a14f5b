#pragma once

// Decompositions and solvers, on batches of matrices. kernels/linalg/linalg.h says what they
// promise. Each has several results, in the order given.

#include "ir/graph/operation.h"

namespace lt::ir {

struct Factorization {
  bool square_factors = false;  ///< Whether the orthogonal factors are completed to squares.
  auto fields() { return ir::fields({{"square_factors", &square_factors}}); }
};

struct Triangular {
  bool upper = false;
  bool unit_diagonal = false;
  auto fields() { return ir::fields({{"upper", &upper}, {"unit_diagonal", &unit_diagonal}}); }
};

struct Solver {
  bool check_info = false;  ///< Whether it fails where the info is not 0.
  auto fields() { return ir::fields({{"check_info", &check_info}}); }
};

}  // namespace lt::ir

namespace lt::prim {

/// (x) with `Factorization`: u, s and vh.
extern const ir::Primitive svd;
/// (x): the eigenvalues and the eigenvectors.
extern const ir::Primitive eigh;
/// (x) with `Factorization`: q and r.
extern const ir::Primitive qr;
/// (x): its value, its sign, and the logarithm of its magnitude.
extern const ir::Primitive determinant;
/// (x, y) with `Triangular`: the solution.
extern const ir::Primitive solve_triangular;
/// (x) with `Solver`: the lower factor, and an i32 info.
extern const ir::Primitive cholesky;
/// (x, y) with `Solver`: the solution, and an i32 info.
extern const ir::Primitive solve;

}  // namespace lt::prim
