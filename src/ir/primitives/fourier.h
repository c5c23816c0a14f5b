#pragma once

#include "ir/graph/operation.h"

namespace lt::ir {

struct Fourier {
  bool inverse = false;
  auto fields() { return ir::fields({{"inverse", &inverse}}); }
};

}  // namespace lt::ir

namespace lt::prim {

/// (x[..., n, 2]) with `Fourier`: the discrete Fourier transform of each row of complex numbers.
/// The inverse is divided by n.
extern const ir::Primitive fourier;

}  // namespace lt::prim
