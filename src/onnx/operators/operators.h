#pragma once

// The table of the operators that can be imported. Each family's rows are in its own file.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "onnx/call.h"

namespace lt::onnx {

inline constexpr std::int64_t kLatestOperatorSet = 29;

struct Operator {
  std::string_view name;  ///< Outside the standard domain, as in "com.microsoft.Attention".
  Values (*record)(const Call&);
  /// The attributes that it knows, between spaces, and the values that it takes for those with a
  /// choice: "axis mode=edge|wrap". A node with any other is not supported, and is never misread.
  std::string_view attributes{};
  /// Whether its results depend on its inputs alone, and not on chance or on what its graphs read.
  bool is_pure = true;
};

std::span<const Operator> attention_operators();
std::span<const Operator> control_flow_operators();
std::span<const Operator> convolution_operators();
std::span<const Operator> detection_operators();
std::span<const Operator> elementwise_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> language_model_operators();
std::span<const Operator> microsoft_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> pooling_operators();
std::span<const Operator> products_operators();
std::span<const Operator> quantization_operators();
std::span<const Operator> random_operators();
std::span<const Operator> recurrent_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> resize_operators();
std::span<const Operator> sequence_operators();
std::span<const Operator> shape_operators();
std::span<const Operator> signal_operators();

/// Null if there is none.
const Operator* find_operator(std::string_view domain, std::string_view type);
std::vector<std::string> operator_names();

// What the size arithmetic shares with the operators.

struct SliceRange {
  std::int64_t axis;
  Dim start, end;
  std::int64_t step;
};
std::vector<SliceRange> ranges_of_slice(const Call& call);
Integers permutation_of(const Call& transpose);

}  // namespace lt::onnx
