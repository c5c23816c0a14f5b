#include "kernels/portable/library_ops.h"

#include <cmath>

namespace lt::kernels {
namespace {

double lane(const TileOperand& operand, std::int64_t i) {
  return reinterpret_cast<const double*>(operand.data)[i & operand.mask];
}

template <double (*F)(double)>
void unary(std::byte* out, const TileOperands& in, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) reinterpret_cast<double*>(out)[i] = F(lane(in[0], i));
}

template <double (*F)(double, double)>
void binary(std::byte* out, const TileOperands& in, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i)
    reinterpret_cast<double*>(out)[i] = F(lane(in[0], i), lane(in[1], i));
}

}  // namespace

TileOp find_library_op(int opcode) {
  switch (opcode) {
    case LT_OP_SIN: return unary<std::sin>;
    case LT_OP_COS: return unary<std::cos>;
    case LT_OP_TAN: return unary<std::tan>;
    case LT_OP_ERFC: return unary<std::erfc>;
    case LT_OP_POW: return binary<std::pow>;
    case LT_OP_REM: return binary<std::fmod>;
    default: return nullptr;
  }
}

}  // namespace lt::kernels
