// Interprets a loop program, a point at a time.

#include <stdlib.h>

#include "arena.h"
#include "arithmetic.h"
#include "loop.h"
#include "message.h"

/// The state of one launch.
typedef struct machine {
  const loop* loop;
  const lt_launch* launch;
  int64_t* point;
  word* values;   ///< Of each step.
  total* totals;  ///< Of each step that is a reduction.
  bool faulted;   ///< Whether an access has missed its buffer.
  lt_message* why;
} machine;

static word operand(const machine* m, const lt_instruction* instruction, int position) {
  const int32_t id = instruction->operands[position];
  return id == LT_NONE ? (word){0} : m->values[id];
}

static bool is_active(const machine* m, const lt_instruction* instruction) {
  return instruction->predicate == LT_NONE || m->values[instruction->predicate].integer != 0;
}

static int64_t form_value(const machine* m, int32_t form) {
  const int32_t rank = m->loop->rank;
  const lt_number* terms = m->loop->forms + (form * (rank + 1));
  int64_t sum = number_at(terms[rank], m->launch);
  for (int32_t i = 0; i < rank; ++i) sum += number_at(terms[i], m->launch) * m->point[i];
  return sum;
}

static void* checked(machine* m, const lt_buffer* buffer, int64_t offset, int64_t bytes) {
  void* address = arena_at(buffer, offset, bytes, m->why);
  if (address == NULL) m->faulted = true;
  return address;
}

/// The element that a load or a store means, or NULL if it must do nothing.
static void* element(machine* m, const lt_instruction* access) {
  if (!is_active(m, access)) return NULL;
  const int64_t bytes = access->type == LT_BOOL ? 1 : 4;
  const int64_t index = form_value(m, access->form) + operand(m, access, 0).integer;
  return checked(m, m->launch->buffers[access->buffer], index * bytes, bytes);
}

static word load(machine* m, const lt_instruction* instruction) {
  const void* from = element(m, instruction);
  if (from == NULL) return (word){0};
  return instruction->type == LT_BOOL ? (word){.bits = *(const uint8_t*)from} : *(const word*)from;
}

static void store(machine* m, const lt_instruction* instruction) {
  void* to = element(m, instruction);
  if (to == NULL) return;
  if (instruction->type == LT_BOOL) {
    *(uint8_t*)to = operand(m, instruction, 1).bits;
  } else {
    *(word*)to = operand(m, instruction, 1);
  }
}

/// A failed check is an error in the user's data, not in the launch: lt reads it later.
static void check(machine* m, const lt_instruction* instruction) {
  if (!is_active(m, instruction) || operand(m, instruction, 0).integer != 0) return;
  lt_status* status = checked(m, m->launch->status, 0, sizeof *status);
  if (status == NULL || status->check != LT_NONE) return;
  status->check = m->launch->first_check + number_at(instruction->immediate, m->launch);
  status->value = operand(m, instruction, 1).integer;
}

static word value_of(machine* m, int32_t id) {
  const lt_instruction* instruction = &m->loop->steps[id].instruction;
  if (is_reduction(instruction)) return value_of_total(instruction, m->totals[id]);
  switch (instruction->opcode) {
    case LT_OP_CONSTANT: return (word){.bits = number_at(instruction->immediate, m->launch)};
    case LT_OP_INDEX: return (word){.bits = form_value(m, instruction->form)};
    case LT_OP_LOAD: return load(m, instruction);
    case LT_OP_STORE: return (word){0};  // Stores wait for run_stores.
    case LT_OP_CHECK: check(m, instruction); return (word){0};
    default:
      return compute(instruction, m->loop->steps[instruction->operands[0]].instruction.type,
                     operand(m, instruction, 0), operand(m, instruction, 1),
                     operand(m, instruction, 2));
  }
}

/// After all of a point's loads, since a result may share its memory with an input.
static void run_stores(machine* m, bool varying) {
  for (int32_t id = 0; id < m->loop->step_count; ++id) {
    const step* next = &m->loop->steps[id];
    if (next->instruction.opcode == LT_OP_STORE && next->varies == varying)
      store(m, &next->instruction);
  }
}

/// What does not vary along the row, and becomes known with this pass.
static void begin_pass(machine* m, int32_t pass) {
  for (int32_t id = 0; id < m->loop->step_count; ++id) {
    const step* next = &m->loop->steps[id];
    if (!next->varies && next->pass == pass) m->values[id] = value_of(m, id);
    if (is_reduction(&next->instruction) && next->pass == pass + 1)
      m->totals[id] = empty_total(&next->instruction);
  }
}

/// Computes the values of earlier passes again, which spares the device a row of storage.
static void run_point(machine* m, int32_t pass) {
  for (int32_t id = 0; id < m->loop->step_count; ++id) {
    const step* next = &m->loop->steps[id];
    if (next->varies && next->pass <= pass) m->values[id] = value_of(m, id);
    if (is_reduction(&next->instruction) && next->pass == pass + 1)
      add_to_total(&next->instruction, &m->totals[id], operand(m, &next->instruction, 0));
  }
  if (pass == m->loop->last_pass) run_stores(m, /*varying=*/true);
}

/// A program without a row is run as if each point had an empty one.
static void run_row(machine* m) {
  const int32_t axis = m->loop->rank - 1;
  const int64_t length = m->loop->has_row ? number_at(m->loop->extents[axis], m->launch) : 0;
  for (int32_t pass = 0; pass <= m->loop->last_pass; ++pass) {
    begin_pass(m, pass);
    for (int64_t i = 0; i < length; ++i) {
      m->point[axis] = i;
      run_point(m, pass);
    }
  }
  run_stores(m, /*varying=*/false);
}

static void run_box(machine* m, int32_t axis) {
  if (axis == m->loop->rank - (m->loop->has_row ? 1 : 0)) {
    run_row(m);
    return;
  }
  const int64_t extent = number_at(m->loop->extents[axis], m->launch);
  for (int64_t i = 0; i < extent && !m->faulted; ++i) {
    m->point[axis] = i;
    run_box(m, axis + 1);
  }
}

lt_result run_loop(const lt_kernel* kernel, const lt_launch* launch, lt_message* why) {
  const loop* self = (const loop*)kernel;
  machine m = {
      .loop = self,
      .launch = launch,
      .point = calloc(self->rank + 1, sizeof(int64_t)),
      .values = calloc(self->step_count + 1, sizeof(word)),
      .totals = calloc(self->step_count + 1, sizeof(total)),
      .why = why,
  };
  lt_result result = LT_OK;
  if (m.point == NULL || m.values == NULL || m.totals == NULL) {
    result = fail(why, LT_OUT_OF_MEMORY, "there is no room for a launch's registers");
  } else {
    run_box(&m, 0);
    if (m.faulted) result = LT_FAILED;
  }
  free(m.point);
  free(m.values);
  free(m.totals);
  return result;
}
