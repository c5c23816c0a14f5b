#include "onnx/narrow_integers.h"

#include <lt/ops/elementwise.h>

#include <algorithm>
#include <array>

namespace lt::onnx {
namespace {

constexpr std::array kMovers = {"Flatten", "Identity",  "Pad",      "Reshape",
                                "Squeeze", "Transpose", "Unsqueeze"};
constexpr std::array kReaders = {"Cast",
                                 "CastLike",
                                 "DequantizeLinear",
                                 "QuantizeLinear",
                                 "Shape",
                                 "Size",
                                 "com.microsoft.GatherBlockQuantized"};

}  // namespace

Value narrowed(const Tensor& x, DType dtype, int bits) {
  const Tensor whole = (is_floating(x.dtype()) ? round(x) : x).to(i32);
  const int sign = dtype == i8 ? 1 << (bits - 1) : 0;
  Value result((((whole & ((1 << bits) - 1)) ^ sign) - sign).to(dtype));
  result.narrow_bits = bits;
  return result;
}

void refuse_narrow(const Values& values) {
  for (const Value& value : values) {
    if (value.narrow_bits != 0)
      fail(ErrorKind::unsupported,
           "it does not take integers of " + std::to_string(value.narrow_bits) + " bits");
  }
}

void check_narrow_inputs(std::string_view op, const Call& call) {
  if (std::ranges::count(kMovers, op) == 0 && std::ranges::count(kReaders, op) == 0)
    refuse_narrow(call.inputs());
}

void follow_narrow_bits(std::string_view op, const Call& call, Value& result) {
  if (std::ranges::count(kMovers, op) != 0) result.narrow_bits = call.value(0).narrow_bits;
  if (const Attribute* value = call.attribute("value"); value != nullptr && op == "ConstantOfShape")
    result.narrow_bits = value->narrow_bits;
}

}  // namespace lt::onnx
