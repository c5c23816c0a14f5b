#pragma once

// A size is a graph: `n - min(n/8, 2)` mentions `n` twice, and doing that k times gives k factors
// that a walk as over a tree would meet 2^k times.

#include "ir/size/size.h"

namespace lt::ir {

/// Whether a walk over the size must remember where it has been. For a lighter one, remembering
/// costs more than meeting its shared parts again.
inline bool is_heavy(const Polynomial& size) { return size.weight > 256; }
inline bool is_heavy(const Dim& size) {
  return !size.is_constant() && is_heavy(*Polynomial::of(size));
}

/// Whether the size is nested so deeply, or is a sum of so many things, that arithmetic on it is
/// no longer cheap. Multiplying a few sizes that are not involved gives one that is not either.
bool is_involved(const Dim& size);

}  // namespace lt::ir
