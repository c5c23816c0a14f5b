#pragma once

#include <lt/dtype.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cli {

/// A row-major tensor on its way between a client and the model.
struct Array {
  lt::DType dtype = lt::f32;
  std::vector<std::int64_t> sizes;
  std::vector<std::byte> bytes;
};

/// One for each of the model's inputs, or for each of its results.
using Arrays = std::vector<Array>;

}  // namespace cli
