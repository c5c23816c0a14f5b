#include "device/gpu/codegen/expression.h"

#include <stdexcept>

#include "device/gpu/codegen/types.h"

namespace lt::gpu {
namespace {

std::string sign_bit(int type) {
  return cat("((", traits(type).bits, ")1 << ", (traits(type).bytes * 8) - 1, ")");
}

const char* function_name(int opcode) {
  switch (opcode) {
    case LT_OP_ABS: return "fabs";
    case LT_OP_REM: return "fmod";
    case LT_OP_FMA: return "fma";
    case LT_OP_SQRT: return "sqrt";
    case LT_OP_FLOOR: return "floor";
    case LT_OP_CEIL: return "ceil";
    case LT_OP_TRUNC: return "trunc";
    case LT_OP_ROUND: return "rint";
    case LT_OP_EXP: return "exp";
    case LT_OP_LOG: return "log";
    case LT_OP_TANH: return "tanh";
    case LT_OP_ERF: return "erf";
    case LT_OP_EXP2: return "exp2";
    case LT_OP_LOG2: return "log2";
    case LT_OP_LOG10: return "log10";
    case LT_OP_SIN: return "sin";
    case LT_OP_COS: return "cos";
    case LT_OP_TAN: return "tan";
    case LT_OP_ASIN: return "asin";
    case LT_OP_ACOS: return "acos";
    case LT_OP_ATAN: return "atan";
    case LT_OP_SINH: return "sinh";
    case LT_OP_COSH: return "cosh";
    case LT_OP_ERFC: return "erfc";
    case LT_OP_ATAN2: return "atan2";
    case LT_OP_POW: return "pow";
    default: throw std::invalid_argument(cat("opcode ", opcode, " does not apply to reals"));
  }
}

/// Returns a floating-point expression on numbers, not bit patterns. Operands that the opcode does
/// not take are empty.
std::string on_reals(int opcode, const std::string& x, const std::string& y, const std::string& z) {
  switch (opcode) {
    case LT_OP_NEG: return cat("-", x);
    case LT_OP_ADD: return cat(x, " + ", y);
    case LT_OP_SUB: return cat(x, " - ", y);
    case LT_OP_MUL: return cat(x, " * ", y);
    case LT_OP_DIV: return cat(x, " / ", y);
    case LT_OP_SCALE: return cat("fabs(", y, ") <= 200 ? ldexp(", x, ", (i32)", y, ") : ", y);
    default:
      return cat(function_name(opcode), "(", x, y.empty() ? "" : ", ", y, z.empty() ? "" : ", ", z,
                 ")");
  }
}

std::string on_integers(int opcode, int type, const std::string& a, const std::string& b) {
  std::string quotient = cat("divide_", traits(type).name, "(", a, ", ", b, ")");
  switch (opcode) {
    case LT_OP_NEG: return cat("-", a);
    case LT_OP_ABS: return cat("MAGNITUDE(", get(type, a), ")");
    case LT_OP_ADD: return cat(a, " + ", b);
    case LT_OP_SUB: return cat(a, " - ", b);
    // Narrow operands would be promoted to a signed type, which may overflow.
    case LT_OP_MUL: return cat(traits(type).bytes < 4 ? "(u32)" : "", a, " * ", b);
    case LT_OP_DIV: return quotient;
    case LT_OP_REM: return cat(b, " == 0 ? 0 : ", a, " - ", quotient, " * ", b);
    case LT_OP_AND: return cat(a, " & ", b);
    case LT_OP_OR: return cat(a, " | ", b);
    case LT_OP_XOR: return cat(a, " ^ ", b);
    case LT_OP_SHL: return cat(a, " << ", b);
    case LT_OP_SHR: return cat(get(type, a), " >> ", b);
    case LT_OP_POW: return cat("power(", get(type, a), ", ", get(type, b), ")");
    default: throw std::invalid_argument(cat("opcode ", opcode, " does not apply to integers"));
  }
}

std::string cast(int type, int from, const std::string& a) {
  const std::string x = get(from, a);
  if (type == LT_BOOL) return put(type, x);
  std::string converted = put(type, cat("(", traits(type).number, ")", x));
  if (!is_real(from) || is_real(type)) return converted;
  return cat("fabs(", x, ") < ", type == LT_I64 ? "0x1p63f" : "0x1p31f", " ? ", converted, " : ",
             sign_bit(type));
}

}  // namespace

std::string expression(int opcode, int type, int from, const std::string& a, const std::string& b,
                       const std::string& c) {
  const auto number = [&](const std::string& bits) { return bits.empty() ? "" : get(from, bits); };
  const std::string x = number(a);
  const std::string y = number(b);
  switch (opcode) {
    case LT_OP_SELECT: return cat(a, " ? ", b, " : ", c);
    case LT_OP_CAST: return cast(type, from, a);
    case LT_OP_BITCAST: return a;
    case LT_OP_MIN: return cat(x, " < ", y, " ? ", a, " : ", b);
    case LT_OP_MAX: return cat(x, " > ", y, " ? ", a, " : ", b);
    case LT_OP_EQ: return cat(x, " == ", y);
    case LT_OP_NE: return cat(x, " != ", y);
    case LT_OP_LT: return cat(x, " < ", y);
    case LT_OP_LE: return cat(x, " <= ", y);
    default:
      return put(type, is_real(type) ? on_reals(opcode, x, y, number(c))
                                     : on_integers(opcode, type, a, b));
  }
}

std::string identity(int reduction, int type) {
  const bool lowest = reduction == LT_OP_REDUCE_MAX;
  if (reduction == LT_OP_REDUCE_SUM) return "0";
  if (reduction == LT_OP_REDUCE_PROD) return put(type, "1");
  if (is_real(type)) return put(type, lowest ? "-INFINITY" : "INFINITY");
  return cat(lowest ? "" : "~", sign_bit(type));
}

std::string combined(int reduction, int type, const std::string& a, const std::string& b) {
  if (reduction == LT_OP_REDUCE_SUM) return expression(LT_OP_ADD, type, type, a, b);
  if (reduction == LT_OP_REDUCE_PROD) return expression(LT_OP_MUL, type, type, a, b);
  const std::string x = get(type, a);
  return cat("(", is_real(type) ? cat(x, " != ", x, " || ") : "",
             expression(reduction == LT_OP_REDUCE_MIN ? LT_OP_MIN : LT_OP_MAX, type, type, a, b),
             ")");
}

}  // namespace lt::gpu
