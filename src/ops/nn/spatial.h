#pragma once

// What convolution and pooling share.

#include <lt/ops/spatial.h>

#include <string>

#include "ops/indexing/indexing.h"

namespace lt::ops {

/// A number for each of `count` spatial dimensions, none below `least`.
inline std::vector<std::int64_t> per_dimension(const Ints& given, std::size_t count,
                                               std::int64_t least, const std::string& name) {
  if (given.size() != 1 && given.size() != count) {
    fail(ErrorKind::argument, "the " + name + " must be one number, or one for each of " +
                                  std::to_string(count) + " dimensions, but got " +
                                  to_string(Shape(given)));
  }
  for (const std::int64_t number : given) {
    if (number < least)
      fail(ErrorKind::value, "the " + name + " must be at least " + std::to_string(least) +
                                 ", but got " + to_string(Shape(given)));
  }
  std::vector<std::int64_t> numbers = given;
  numbers.resize(count, given.front());
  return numbers;
}

/// Requires channels and `count` spatial dimensions, with or without a batch.
inline void require_spatial(const Tensor& x, std::int64_t count) {
  if (x.rank() != count + 1 && x.rank() != count + 2) {
    fail(ErrorKind::shape, "the tensor must have " + std::to_string(count + 1) + " or " +
                               std::to_string(count + 2) + " dimensions, but got " + describe(x));
  }
}

}  // namespace lt::ops
