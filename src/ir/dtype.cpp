#include <lt/dtype.h>

#include <array>
#include <ostream>

namespace lt {

std::string_view to_string(DType type) {
  static constexpr std::array<std::string_view, 10> kNames = {"bool", "u8",  "i8",   "i16", "i32",
                                                              "i64",  "f16", "bf16", "f32", "f64"};
  const auto index = static_cast<std::size_t>(type);
  return index < kNames.size() ? kNames[index] : "an unknown type";
}

std::ostream& operator<<(std::ostream& out, DType type) { return out << to_string(type); }

}  // namespace lt
