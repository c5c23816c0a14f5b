/* What a device driver sees of lt: plain C data, the same that the CPU engines read. */
#ifndef LT_DRIVER_H
#define LT_DRIVER_H

/* NOLINTBEGIN(modernize-*,performance-enum-size): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Element types. A boolean is one byte that holds 0 or 1. */
typedef enum lt_type {
  LT_BOOL,
  LT_U8,
  LT_I8,
  LT_I16,
  LT_I32,
  LT_I64,
  LT_F16,
  LT_BF16,
  LT_F32,
  LT_F64
} lt_type;

/* The operands are called a, b and c. They have the instruction's type unless the comment says
 * otherwise. Arithmetic is on LT_I32, LT_I64, LT_F32 and LT_F64 alone. Integers wrap. Each
 * floating-point instruction rounds once, to nearest even, and keeps subnormals. */
typedef enum lt_opcode {
  /* Any type. */
  LT_OP_CONSTANT, /* The low bits of `immediate`. */
  LT_OP_LOAD,     /* buffer[form + a]; a is LT_I64 and optional. 0 where inactive. */
  LT_OP_STORE,    /* buffer[form + a] = b; a is LT_I64 and optional. */
  LT_OP_SELECT,   /* a ? b : c; a is LT_BOOL. */
  LT_OP_CAST,     /* Converts a. The narrow integers convert to and from LT_I32 alone, the half
                     types to and from LT_F32 alone. Reals truncate to integers, and give the
                     lowest integer if that does not fit. Anything but 0 is true. */

  LT_OP_INDEX,   /* The LT_I64 value of `form`. */
  LT_OP_CHECK,   /* Where the LT_BOOL a is false, reports `immediate` and the LT_I64 b in the
                    launch's status. The launch goes on. */
  LT_OP_BITCAST, /* The bits of a, whose type has the same size. */

  /* Integers and reals. */
  LT_OP_NEG,
  LT_OP_ABS,
  LT_OP_ADD,
  LT_OP_SUB,
  LT_OP_MUL,
  LT_OP_DIV, /* Integers truncate, and give 0 for b = 0. */
  LT_OP_REM, /* Has the sign of a. Integers give 0 for b = 0. */
  LT_OP_MIN, /* a < b ? a : b */
  LT_OP_MAX, /* a > b ? a : b */

  /* Integers and reals to LT_BOOL. */
  LT_OP_EQ,
  LT_OP_NE,
  LT_OP_LT,
  LT_OP_LE,

  /* Integers, and the first three booleans too. b is in [0, width) for the shifts. */
  LT_OP_AND,
  LT_OP_OR,
  LT_OP_XOR,
  LT_OP_SHL,
  LT_OP_SHR, /* Keeps the sign. */

  /* Reals. */
  LT_OP_FMA,   /* a * b + c */
  LT_OP_SCALE, /* a * 2^b, for |a| in [1/2, 2] and a whole b in [-200, 200]. LT_F32 alone. */
  LT_OP_SQRT,
  LT_OP_FLOOR,
  LT_OP_CEIL,
  LT_OP_TRUNC,
  LT_OP_ROUND, /* Ties to even. */
  LT_OP_EXP,
  LT_OP_LOG,
  LT_OP_TANH,
  LT_OP_ERF,
  LT_OP_EXP2,
  LT_OP_LOG2,
  LT_OP_LOG10,
  LT_OP_SIN,
  LT_OP_COS,
  LT_OP_TAN,
  LT_OP_ASIN,
  LT_OP_ACOS,
  LT_OP_ATAN,
  LT_OP_SINH,
  LT_OP_COSH,
  LT_OP_ERFC,
  LT_OP_ATAN2,
  LT_OP_POW, /* Integers too, where a negative b gives 0 unless a is 1 or -1. */

  /* Integers and reals: a over the whole row, in any order. The last two give NaN if any a is. */
  LT_OP_REDUCE_SUM,
  LT_OP_REDUCE_PROD,
  LT_OP_REDUCE_MIN,
  LT_OP_REDUCE_MAX
} lt_opcode;

/* Marks an operand, a predicate, a buffer, a form or an argument that is absent. */
enum { LT_NONE = -1 };

/* A number that is known when the kernel is compiled, or else is one of a launch's arguments. */
typedef struct lt_number {
  int64_t value; /* Used if `argument` is LT_NONE. */
  int64_t argument;
} lt_number;

/* Defines one value. Operands and predicates are the positions of earlier instructions. */
typedef struct lt_instruction {
  int32_t opcode; /* lt_opcode */
  int32_t type;   /* lt_type */
  int32_t operands[3];
  int32_t predicate; /* Where this LT_BOOL is false, a load, store or check does nothing at all. */
  int32_t buffer;
  int32_t form;
  lt_number immediate;
} lt_instruction;

/* A fused kernel: the instructions, run at every point of a box with `rank` axes.
 *
 * Form f is an affine function of the point p, in elements. With t = forms + f * (rank + 1), it is
 * t[0] * p[0] + ... + t[rank - 1] * p[rank - 1] + t[rank].
 *
 * If `has_row` is set, the last axis is the row. A value varies along the row if its form has a
 * stride there other than the constant 0, or if an operand or predicate does; a reduction does not.
 * What does not vary runs once per row, even an empty one. A reduction may use earlier ones.
 *
 * No two points store to one place, and a point loads no place that another stores to. Two buffers
 * may be the same memory, so at each point all loads come before all stores. */
typedef struct lt_loop_program {
  size_t struct_size; /* Later versions append fields. */
  int32_t rank;
  int32_t has_row;
  const lt_number* extents;
  int32_t form_count;
  const lt_number* forms;
  int32_t instruction_count;
  const lt_instruction* instructions;
} lt_loop_program;

/* A failed LT_OP_CHECK. If several fail, any one of them. */
typedef struct lt_status {
  int64_t check; /* LT_NONE while none has failed. */
  int64_t value;
} lt_status;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size) */

#endif
