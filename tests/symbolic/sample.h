#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "symbolic/case.h"

namespace lt::test::symbolic {

/// A case's inputs for one value of each size. Every call makes new tensors, since cases write.
class Sample {
 public:
  Sample(const std::vector<Source>& sources, std::int64_t n, std::int64_t m);

  std::int64_t n() const { return n_; }
  std::int64_t m() const { return m_; }

  std::vector<Tensor> exact() const;
  /// With the shapes of the bound: the same elements in the first corner, and poison around them.
  std::vector<Tensor> padded() const;

 private:
  struct Array {
    DType dtype;
    Shape shape;
    std::vector<std::byte> bytes;
  };
  static std::vector<Tensor> tensors_of(const std::vector<Array>& arrays);

  std::int64_t n_;
  std::int64_t m_;
  std::vector<Array> exact_;
  std::vector<Array> padded_;
};

Shape shape_of(const Source& source, const Dim& n, const Dim& m);

}  // namespace lt::test::symbolic
