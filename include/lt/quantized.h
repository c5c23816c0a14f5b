#pragma once

// Weights of four to eight bits. They keep that size in memory, and products read them as they are.

#include <lt/device.h>
#include <lt/tensor.h>

#include <cstdint>
#include <memory>
#include <optional>

namespace lt {

/// A quantised [rows, columns] matrix in plain tensors. Each row is cut into groups of columns, and
/// an element is `(code - zero_point) * scale + offset`, with its group's numbers.
struct QuantizedParts {
  Tensor codes;  ///< `u8` [rows, columns], each below 2^bits.
  int bits = 8;  ///< 4, 5, 6 or 8.
  /// 16, a multiple of 32, or at least `columns`. The last group of a row may be shorter.
  std::int64_t group = 32;
  Tensor scales;  ///< `f32`, `f16` or `bf16` [rows, groups].
  /// `u8` [rows, groups]. Without them it is 2^(bits - 1), or 0 if there are offsets.
  std::optional<Tensor> zero_points{};
  std::optional<Tensor> offsets{};  ///< Like the scales.

  /// For scales that are quantised themselves, as in GGUF's K types: so many groups share an entry
  /// of `scales` and `offsets`, which each group multiplies by its `i8` factor.
  std::int64_t groups_per_scale = 1;
  std::optional<Tensor> scale_factors{}, offset_factors{};
};

struct QuantizeOptions {
  int bits = 8;             ///< As in `QuantizedParts`.
  std::int64_t group = 32;  ///< As in `QuantizedParts`.
  /// Gives each group a zero point, which suits values that are not centred on 0.
  bool zero_points = false;
};

/// An immutable handle. Its sizes are numbers, never symbols.
class LT_API Quantized {
 public:
  Quantized() = default;
  /// Copies the parts, which must not belong to a trace.
  explicit Quantized(const QuantizedParts& parts, Location where = Location::current());

  bool defined() const { return state_ != nullptr; }
  std::int64_t rows(Location where = Location::current()) const;
  std::int64_t columns(Location where = Location::current()) const;
  /// What it takes in memory.
  std::int64_t bytes(Location where = Location::current()) const;
  /// From which the same matrix can be made again, for instance after saving them.
  QuantizedParts parts(Location where = Location::current()) const;
  Quantized to(const Device& device, Location where = Location::current()) const;

 private:
  friend struct QuantizedState;
  std::shared_ptr<const struct QuantizedState> state_;
};

/// Rounds each element of a real matrix to the nearest code. None is clipped.
LT_API Quantized quantize(const Input& weight, const QuantizeOptions& options = {});
/// As `f32`.
LT_API Tensor dequantize(const Quantized& weight, Location where = Location::current());
/// Those rows of `dequantize(weight)`.
LT_API Tensor embedding(const Quantized& weight, const Input& indices);
/// `linear(x, dequantize(weight), bias)`, without that copy. `x` is `f32` or of a half type. Under
/// `Precision::int8`, it is rounded to eight bits.
LT_API Tensor linear(const Input& x, const Quantized& weight,
                     const std::optional<Tensor>& bias = {});

}  // namespace lt
