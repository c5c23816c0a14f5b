#pragma once

// A loop program with its schedule: loop_compile.c makes it, and loop_run.c interprets it.

#include <lt/driver.h>

#include "kernel.h"

/// An instruction, and when it runs. A value that uses a reduction is known only after a pass over
/// the whole row, so a softmax takes three: for the maximum, for the sum and for the result.
typedef struct step {
  lt_instruction instruction;
  bool varies;   ///< Along the row. If not, it runs once per row.
  int32_t pass;  ///< The first one in which its value is known.
} step;

typedef struct loop {
  lt_kernel kernel;
  int32_t rank;
  bool has_row;
  lt_number* extents;
  lt_number* forms;
  int32_t step_count;
  step* steps;
  int32_t last_pass;
} loop;

static inline bool is_reduction(const lt_instruction* instruction) {
  return instruction->opcode >= LT_OP_REDUCE_SUM && instruction->opcode <= LT_OP_REDUCE_MAX;
}

lt_result run_loop(const lt_kernel* kernel, const lt_launch* launch, lt_message* why);
