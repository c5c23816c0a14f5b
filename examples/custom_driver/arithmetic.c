#include "arithmetic.h"

#include <math.h>

static float compute_real(lt_opcode opcode, float a, float b, float c) {
  switch (opcode) {
    case LT_OP_NEG: return -a;
    case LT_OP_ABS: return fabsf(a);
    case LT_OP_ADD: return a + b;
    case LT_OP_SUB: return a - b;
    case LT_OP_MUL: return a * b;
    case LT_OP_DIV: return a / b;
    case LT_OP_REM: return fmodf(a, b);
    case LT_OP_MIN: return a < b ? a : b;
    case LT_OP_MAX: return a > b ? a : b;
    case LT_OP_FMA: return fmaf(a, b, c);
    case LT_OP_SCALE: return isnan(b) ? b : ldexpf(a, (int)b);
    case LT_OP_SQRT: return sqrtf(a);
    case LT_OP_FLOOR: return floorf(a);
    case LT_OP_CEIL: return ceilf(a);
    case LT_OP_TRUNC: return truncf(a);
    case LT_OP_ROUND: return nearbyintf(a);
    case LT_OP_EXP: return expf(a);
    case LT_OP_LOG: return logf(a);
    case LT_OP_TANH: return tanhf(a);
    case LT_OP_ERF: return erff(a);
    case LT_OP_EXP2: return exp2f(a);
    case LT_OP_LOG2: return log2f(a);
    case LT_OP_LOG10: return log10f(a);
    case LT_OP_SIN: return sinf(a);
    case LT_OP_COS: return cosf(a);
    case LT_OP_TAN: return tanf(a);
    case LT_OP_ASIN: return asinf(a);
    case LT_OP_ACOS: return acosf(a);
    case LT_OP_ATAN: return atanf(a);
    case LT_OP_SINH: return sinhf(a);
    case LT_OP_COSH: return coshf(a);
    case LT_OP_ERFC: return erfcf(a);
    case LT_OP_ATAN2: return atan2f(a, b);
    case LT_OP_POW: return powf(a, b);
    default: return NAN;
  }
}

static uint32_t power(word base, word exponent) {
  if (exponent.integer < 0 && base.integer != 1 && base.integer != -1) return 0;
  uint32_t result = 1;
  for (; exponent.bits != 0; exponent.bits >>= 1U) {
    if ((exponent.bits & 1U) != 0) result *= base.bits;
    base.bits *= base.bits;
  }
  return result;
}

/// Booleans too. Division is in 64 bits, where the lowest integer over -1 does not trap.
static uint32_t compute_integer(lt_opcode opcode, word a, word b) {
  switch (opcode) {
    case LT_OP_NEG: return -a.bits;
    case LT_OP_ABS: return a.integer < 0 ? -a.bits : a.bits;
    case LT_OP_ADD: return a.bits + b.bits;
    case LT_OP_SUB: return a.bits - b.bits;
    case LT_OP_MUL: return a.bits * b.bits;
    case LT_OP_DIV: return b.integer == 0 ? 0 : (int64_t)a.integer / b.integer;
    case LT_OP_REM: return b.integer == 0 ? 0 : (int64_t)a.integer % b.integer;
    case LT_OP_MIN: return a.integer < b.integer ? a.bits : b.bits;
    case LT_OP_MAX: return a.integer > b.integer ? a.bits : b.bits;
    case LT_OP_AND: return a.bits & b.bits;
    case LT_OP_OR: return a.bits | b.bits;
    case LT_OP_XOR: return a.bits ^ b.bits;
    case LT_OP_SHL: return a.bits << b.bits;
    case LT_OP_SHR: return a.integer >> b.bits;
    case LT_OP_POW: return power(a, b);
    default: return 0;
  }
}

/// A double holds every value of the device exactly.
static double widened(lt_type type, word a) {
  return type == LT_F32 ? (double)a.real : (double)a.integer;
}

static word cast(lt_type type, double a) {
  if (type == LT_F32) return (word){.real = (float)a};
  if (type == LT_BOOL) return (word){.integer = a != 0};
  return (word){.integer = fabs(a) < 0x1p31 ? (int32_t)a : INT32_MIN};
}

word compute(const lt_instruction* instruction, lt_type from, word a, word b, word c) {
  switch (instruction->opcode) {
    case LT_OP_SELECT: return a.integer != 0 ? b : c;
    case LT_OP_CAST: return cast(instruction->type, widened(from, a));
    case LT_OP_BITCAST: return a;
    case LT_OP_EQ: return (word){.integer = widened(from, a) == widened(from, b)};
    case LT_OP_NE: return (word){.integer = widened(from, a) != widened(from, b)};
    case LT_OP_LT: return (word){.integer = widened(from, a) < widened(from, b)};
    case LT_OP_LE: return (word){.integer = widened(from, a) <= widened(from, b)};
    default: break;
  }
  if (instruction->type != LT_F32)
    return (word){.bits = compute_integer(instruction->opcode, a, b)};
  return (word){.real = compute_real(instruction->opcode, a.real, b.real, c.real)};
}

total empty_total(const lt_instruction* reduction) {
  const bool real = reduction->type == LT_F32;
  double identity = reduction->opcode == LT_OP_REDUCE_PROD ? 1 : 0;
  if (reduction->opcode == LT_OP_REDUCE_MIN) identity = real ? (double)INFINITY : INT32_MAX;
  if (reduction->opcode == LT_OP_REDUCE_MAX) identity = real ? -(double)INFINITY : INT32_MIN;
  return real ? (total){.real = identity} : (total){.integer = cast(LT_I32, identity)};
}

static double reduce_real(lt_opcode opcode, double so_far, double next) {
  switch (opcode) {
    case LT_OP_REDUCE_SUM: return so_far + next;
    case LT_OP_REDUCE_PROD: return so_far * next;
    case LT_OP_REDUCE_MIN: return next < so_far || isnan(next) ? next : so_far;
    default: return next > so_far || isnan(next) ? next : so_far;
  }
}

static uint32_t reduce_integer(lt_opcode opcode, word so_far, word next) {
  switch (opcode) {
    case LT_OP_REDUCE_SUM: return compute_integer(LT_OP_ADD, so_far, next);
    case LT_OP_REDUCE_PROD: return compute_integer(LT_OP_MUL, so_far, next);
    case LT_OP_REDUCE_MIN: return compute_integer(LT_OP_MIN, so_far, next);
    default: return compute_integer(LT_OP_MAX, so_far, next);
  }
}

void add_to_total(const lt_instruction* reduction, total* so_far, word next) {
  if (reduction->type == LT_F32) {
    so_far->real = reduce_real(reduction->opcode, so_far->real, next.real);
  } else {
    so_far->integer.bits = reduce_integer(reduction->opcode, so_far->integer, next);
  }
}

word value_of_total(const lt_instruction* reduction, total all) {
  return reduction->type == LT_F32 ? cast(LT_F32, all.real) : all.integer;
}
