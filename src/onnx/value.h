#pragma once

// What flows along the edges of an ONNX graph while it is recorded.

#include <lt/tensor.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace lt::onnx {

/// What the importer knows of one element of a small tensor. Exporters compute sizes with such
/// tensors, and a size that is read back from one is opaque to every proof and costs a wait.
struct Number {
  enum class Kind : std::uint8_t {
    whole,     ///< `numerator`, which may be symbolic. Flags are 0 and 1.
    real,      ///< The constant `real`.
    fraction,  ///< A real number that is symbolic: `numerator / denominator`.
    data,      ///< Known only as the 0-d tensor `element`.
  };

  static Number whole(Dim value, bool is_size = false) {
    is_size = is_size || value.min() >= 0;
    return {.kind = Kind::whole, .numerator = std::move(value), .is_size = is_size};
  }
  static Number of_real(double value) { return {.kind = Kind::real, .real = value}; }
  static Number of_data(Tensor element) {
    return {.kind = Kind::data, .element = std::move(element)};
  }

  bool is_constant() const {
    return kind == Kind::real || (kind == Kind::whole && numerator.is_constant());
  }
  /// The value of a constant.
  double value() const {
    return kind == Kind::real ? real : static_cast<double>(numerator.value());
  }
  /// As a 0-d tensor.
  Tensor tensor(DType dtype) const;

  Kind kind = Kind::whole;
  Dim numerator{};
  std::int64_t denominator = 1;
  /// It is not negative, even if the bounds of `numerator` do not show that.
  bool is_size = false;
  double real = 0;
  Tensor element{};
  /// A flag that is 1 for all but the smallest inputs, as is `min(n, 1) == 1`.
  bool is_usual = false;
};
using Numbers = std::vector<Number>;

/// No tensor with more elements has `Numbers`. The longest lists of sizes are those of `Pad`.
inline constexpr std::int64_t kMostNumbers = 4 * max_rank;

/// Either a list, or if only a run can tell its length, tensors of one shape along a first
/// dimension.
struct Sequence {
  std::vector<Tensor> items{};
  Tensor stacked{};
};

struct Pattern;
struct QuantizedTensor;

struct Value {
  Value() = default;
  Value(Tensor tensor) : tensor(std::move(tensor)) {}
  Value(Sequence items) : sequence(std::make_shared<const Sequence>(std::move(items))) {}

  /// For a tensor that has been computed, and that no input of the model affects.
  static Value constant(Tensor tensor);

  /// False for an input that is left out, and for an empty optional.
  bool exists() const { return tensor.defined() || sequence; }

  Tensor tensor;
  std::shared_ptr<const Sequence> sequence;
  /// The tensor is from outside any trace, so its elements can be read.
  bool is_constant = false;
  int narrow_bits = 0;                     ///< See onnx/narrow_integers.h.
  std::shared_ptr<const Numbers> numbers;  ///< If set, one for each element.
  std::shared_ptr<const Pattern> pattern;  ///< See onnx/patterns.h.
  /// What `DequantizeLinear` made the tensor from, for readers that can work on the codes.
  std::shared_ptr<const QuantizedTensor> quantized;
};

/// A node's results, or a graph's.
struct Values : std::vector<Value> {
  using vector::vector;
  Values(Tensor one) : vector{Value(std::move(one))} {}
  Values(Value one) : vector{std::move(one)} {}
  Values(const std::vector<Tensor>& tensors) : vector(tensors.begin(), tensors.end()) {}
};

/// Evaluates a tensor from outside any trace.
Numbers read_numbers(const Tensor& tensor);

/// The number of elements if no size is a symbol, and else -1.
std::int64_t fixed_count(const Shape& shape);

/// True only if the two are equal for every value of the symbols.
inline bool surely_equal(const Dim& a, const Dim& b) {
  if (a.is_constant() || b.is_constant()) return a.is_constant() && b.is_constant() && a == b;
  return (a - b).min() == 0 && (a - b).max() == 0;
}

}  // namespace lt::onnx
