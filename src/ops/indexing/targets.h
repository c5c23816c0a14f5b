#pragma once

#include "ops/indexing/indexing.h"

namespace lt::ops {

/// Where an indexed write goes. Its last dimensions, if no index varies along them and they are
/// contiguous in the tensor, form a *run* that needs only the position of its first element.
class Targets {
 public:
  /// No index varies along the dimensions of `x` from `first_free` on.
  Targets(const Tensor& x, std::int64_t first_free);

  /// A view of a tensor whose last dimensions are the run's, with only each run's first element.
  Tensor heads(const Tensor& tensor) const;
  /// The positions of the tensor's own heads, to which the write's matching read is applied.
  Expr starts() const;
  /// The shape of the source, given what that read has made of `starts`.
  Shape source_shape(const Expr& where) const;

 private:
  Tensor x_;
  std::int64_t run_rank_ = 0;
};

}  // namespace lt::ops
