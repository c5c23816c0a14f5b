#include "kernels/portable/library_ops.h"

#include <cmath>

namespace lt::kernels {
namespace {

template <class T>
T lane(const TileOperand& operand, std::int64_t i) {
  return reinterpret_cast<const T*>(operand.data)[i & operand.mask];
}

template <class T, T (*F)(T)>
void unary(std::byte* out, const TileOperands& in, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) reinterpret_cast<T*>(out)[i] = F(lane<T>(in[0], i));
}

template <class T, T (*F)(T, T)>
void binary(std::byte* out, const TileOperands& in, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i)
    reinterpret_cast<T*>(out)[i] = F(lane<T>(in[0], i), lane<T>(in[1], i));
}

template <class T>
TileOp library_op(int opcode) {
  switch (opcode) {
    case LT_OP_EXP2: return unary<T, std::exp2>;
    case LT_OP_LOG2: return unary<T, std::log2>;
    case LT_OP_LOG10: return unary<T, std::log10>;
    case LT_OP_SIN: return unary<T, std::sin>;
    case LT_OP_COS: return unary<T, std::cos>;
    case LT_OP_TAN: return unary<T, std::tan>;
    case LT_OP_ASIN: return unary<T, std::asin>;
    case LT_OP_ACOS: return unary<T, std::acos>;
    case LT_OP_ATAN: return unary<T, std::atan>;
    case LT_OP_SINH: return unary<T, std::sinh>;
    case LT_OP_COSH: return unary<T, std::cosh>;
    case LT_OP_ERFC: return unary<T, std::erfc>;
    case LT_OP_ATAN2: return binary<T, std::atan2>;
    case LT_OP_POW: return binary<T, std::pow>;
    default: return nullptr;
  }
}

}  // namespace

TileOp find_library_op(int opcode, DType type) {
  return type == f32 ? library_op<float>(opcode) : library_op<double>(opcode);
}

}  // namespace lt::kernels
