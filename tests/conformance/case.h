#pragma once

// A conformance case: a small program, and what it must give for some inputs.

#include <lt/lt.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace lt::conformance {

/// A JSON value, which spares all but the parser the JSON library's compile time.
struct Argument {
  enum class Kind : std::uint8_t { absent, number, text, list, object };

  /// A member of an object. Absent if there is none.
  const Argument& operator[](const std::string& name) const;
  bool absent() const { return kind == Kind::absent; }
  bool is_tensor() const { return text.starts_with('$'); }

  Kind kind = Kind::absent;
  Scalar number = 0;  ///< Also for "nan", "inf" and "-inf".
  std::string text{};
  std::vector<Argument> items{};
  std::vector<std::string> names{};  ///< Of an object's items.
};

/// Throws `std::exception` if the line is not JSON.
Argument parse_line(const std::string& line);

inline constexpr std::array all_dtypes = {boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64};

DType dtype_named(const std::string& name);
Shape shape_of(const Argument& sizes);
/// From {"dtype", "shape", "data"}, on the CPU.
Tensor tensor_of(const Argument& description);

/// Empty if `got` is as described, or else the first difference.
std::string difference(const Tensor& got, const Argument& expected);

}  // namespace lt::conformance
