#pragma once

// Puts tensors into small models, and runs those.

#include <random>

#include "onnx/writer.h"
#include "support/tensors.h"

namespace lt::test_onnx {

using Tensors = std::vector<Tensor>;

/// They must be the same lazily and compiled.
inline Tensors results_of(const OnnxModel& imported, const Tensors& inputs) {
  const Tensors compiled = imported.compile()(inputs);
  const Tensors lazy = imported(inputs);
  for (std::size_t i = 0; i < lazy.size(); ++i)
    EXPECT_TRUE(test::matches(lazy[i], compiled[i], 1e-5));
  return compiled;
}

inline Tensor result_of(const OnnxModel& imported, const Tensors& inputs) {
  return results_of(imported, inputs)[0];
}

/// Random `u8` or `i8` from the type's whole range.
inline Tensor codes(const Shape& shape, DType dtype, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<std::uint8_t> bytes(zeros(shape).numel());
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  return tensor(bytes, shape).to(dtype);
}

/// An initializer of `f32`, `u8` or `i8`.
inline Bytes constant(const std::string& name, const Tensor& x) {
  if (x.dtype() == f32) return reals(name, x.sizes(), x.to_vector<float>());
  return initializer(name, x.dtype() == u8 ? kUint8 : kInt8, x.sizes(),
                     field(9, test_files::bytes_of(x.to_vector<std::uint8_t>())));
}

/// An initializer of four bits, with the sign of `x`'s type.
inline Bytes nibbles(const std::string& name, const Tensor& x) {
  const std::vector<std::uint8_t> all = x.to_vector<std::uint8_t>();
  std::vector<std::uint8_t> bytes((all.size() + 1) / 2);
  for (std::size_t i = 0; i < all.size(); ++i) bytes[i / 2] |= (all[i] % 16) << (i % 2 * 4);
  return initializer(name, x.dtype() == u8 ? kUint4 : kInt4, x.sizes(),
                     field(9, test_files::bytes_of(bytes)));
}

}  // namespace lt::test_onnx
