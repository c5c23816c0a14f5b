#pragma once

// What the compiler and the engines ask about the opcodes of lt/driver.h.

#include <lt/driver.h>

#include <cstdint>

namespace lt::ir {

enum class OpcodeGroup : std::uint8_t {
  basic,       ///< Constants, indices, memory, `select` and checks: every driver runs these.
  conversion,  ///< Between types.
  linear,      ///< Addition, subtraction and multiplication.
  sign,        ///< Negation and magnitude.
  division,
  choice,  ///< The minimum and the maximum.
  comparison,
  logic,
  shift,
  real,      ///< Operations on reals for which processors have an instruction.
  function,  ///< Those that take a polynomial or a call of the C library.
  reduction,
};

constexpr OpcodeGroup group_of(int opcode) {
  using enum OpcodeGroup;
  // Without a default, the compiler asks for a case for each new opcode.
  switch (static_cast<lt_opcode>(opcode)) {
      // clang-format off
    case LT_OP_CONSTANT: case LT_OP_LOAD: case LT_OP_STORE: case LT_OP_SELECT: case LT_OP_INDEX:
    case LT_OP_CHECK: return basic;
    case LT_OP_CAST: case LT_OP_BITCAST: return conversion;
    case LT_OP_ADD: case LT_OP_SUB: case LT_OP_MUL: return linear;
    case LT_OP_NEG: case LT_OP_ABS: return sign;
    case LT_OP_DIV: case LT_OP_REM: return division;
    case LT_OP_MIN: case LT_OP_MAX: return choice;
    case LT_OP_EQ: case LT_OP_NE: case LT_OP_LT: case LT_OP_LE: return comparison;
    case LT_OP_AND: case LT_OP_OR: case LT_OP_XOR: return logic;
    case LT_OP_SHL: case LT_OP_SHR: return shift;
    case LT_OP_FMA: case LT_OP_SCALE: case LT_OP_SQRT: case LT_OP_FLOOR: case LT_OP_CEIL:
    case LT_OP_TRUNC: case LT_OP_ROUND: return real;
    case LT_OP_EXP: case LT_OP_LOG: case LT_OP_TANH: case LT_OP_ERF: case LT_OP_EXP2:
    case LT_OP_LOG2: case LT_OP_LOG10: case LT_OP_SIN: case LT_OP_COS: case LT_OP_TAN:
    case LT_OP_ASIN: case LT_OP_ACOS: case LT_OP_ATAN: case LT_OP_SINH: case LT_OP_COSH:
    case LT_OP_ERFC: case LT_OP_ATAN2: case LT_OP_POW: return function;
    case LT_OP_REDUCE_SUM: case LT_OP_REDUCE_PROD: case LT_OP_REDUCE_MIN:
    case LT_OP_REDUCE_MAX: return reduction;
      // clang-format on
  }
  return function;
}

/// Whether it counts as an operation in a profile, as opposed to moving or converting a value.
constexpr bool is_arithmetic(int opcode) {
  return group_of(opcode) != OpcodeGroup::basic && group_of(opcode) != OpcodeGroup::conversion;
}

/// Whether it takes many times as long as an addition.
constexpr bool is_slow(int opcode) {
  return group_of(opcode) == OpcodeGroup::division || group_of(opcode) == OpcodeGroup::function ||
         opcode == LT_OP_SQRT;
}

}  // namespace lt::ir
