#pragma once

#include <lt/quantized.h>

#include "onnx/call.h"

namespace lt::onnx {

/// The tensor `(codes - zero) * scale`, not yet computed.
struct QuantizedTensor {
  /// The scale and the zero point are as ONNX gives them: one for all codes, one for each index
  /// along `axis`, or one for each `block` of those.
  QuantizedTensor(const Tensor& codes, const Tensor& scale, const std::optional<Tensor>& zero,
                  std::int64_t axis, std::int64_t block = 0);

  /// Notes that it was made from these inputs of the node alone.
  void set_sources(const Call& call, std::initializer_list<std::size_t> inputs);

  /// `codes - zero`, as `i32` unless the zero point is real.
  Tensor centred() const;
  Tensor dequantized() const;
  /// ONNX's `Gather`, which computes only what it picks.
  Tensor gathered(std::int64_t along, const Tensor& indices, const Model& model) const;
  QuantizedTensor permuted(const Integers& order) const;
  /// Swaps the last two dimensions.
  QuantizedTensor transposed() const;
  /// Whether codes that differ only in this index share their scale and their zero point.
  bool is_uniform_along(std::int64_t dimension) const;
  /// Empty unless it is a constant matrix whose groups the library's weights can have.
  std::optional<Quantized> packed(const Model& model) const;

  /// The scale and the zero point have the rank of the codes. They broadcast to them, once each
  /// entry is repeated `block` times along `axis`, unless that is 0.
  Tensor codes, scale;
  std::optional<Tensor> zero;
  std::int64_t axis = 0, block = 0;
  int bits = 8;  ///< The codes fit so many, if their type is a byte.
  DType dtype;   ///< Of the result.
  bool is_constant = false;

 private:
  Tensor for_each_code(const Tensor& parameter) const;
  Quantized pack() const;

  /// Set if the sources are initializers, so that the node always means the same tensor.
  const Node* node_ = nullptr;
  bool is_transposed_ = false;
};

/// A scale or a zero point, with the rank of `x`. It lies along `axis` if it is a list.
Tensor laid_over(const Tensor& parameter, const Tensor& x, std::int64_t axis);

/// Input `i`, unless it is left out or is a constant of zeros.
std::optional<Tensor> zero_point(const Call& call, std::size_t i);

/// Rounds, adds the zero point and saturates to its type, or to so many bits of that.
Tensor to_codes(const Tensor& steps, const Tensor& zero, int narrow_bits = 0);

/// ONNX's `DynamicQuantizeLinear`.
QuantizedTensor quantized_dynamically(const Tensor& x);

/// For scales or zero points that have been laid over `x`, in blocks along `axis`.
void require_block_count(const Tensor& parameter, const Tensor& x, std::int64_t axis,
                         std::int64_t block);

}  // namespace lt::onnx
