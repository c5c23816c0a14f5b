// Where a real driver would generate code, this one only works out when each instruction runs.

#include <stdlib.h>

#include "loop.h"

static bool form_varies(const loop* self, int32_t form) {
  if (form == LT_NONE || !self->has_row) return false;
  const lt_number stride = self->forms[(form * (self->rank + 1)) + self->rank - 1];
  return stride.argument != LT_NONE || stride.value != 0;
}

static step scheduled(const loop* self, const lt_instruction* instruction) {
  step result = {*instruction, form_varies(self, instruction->form), 0};
  const int32_t* operands = instruction->operands;
  const int32_t inputs[] = {operands[0], operands[1], operands[2], instruction->predicate};
  for (size_t i = 0; i < sizeof inputs / sizeof *inputs; ++i) {
    if (inputs[i] == LT_NONE) continue;
    const step* input = &self->steps[inputs[i]];
    if (input->varies) result.varies = true;
    if (input->pass > result.pass) result.pass = input->pass;
  }
  if (is_reduction(instruction)) {
    result.varies = false;
    ++result.pass;
  }
  return result;
}

static void destroy_loop(lt_kernel* kernel) {
  loop* self = (loop*)kernel;
  free(self->extents);
  free(self->forms);
  free(self->steps);
  free(self);
}

lt_kernel* loop_kernel(const lt_loop_program* program) {
  loop* self = malloc(sizeof *self);
  if (self == NULL) return NULL;
  *self = (loop){
      .kernel = {run_loop, destroy_loop},
      .rank = program->rank,
      .has_row = program->has_row != 0,
      .extents = copy_numbers(program->extents, program->rank),
      .forms = copy_numbers(program->forms, program->form_count * (program->rank + 1)),
      .step_count = program->instruction_count,
      .steps = calloc(program->instruction_count + 1, sizeof(step)),
  };
  if (self->extents == NULL || self->forms == NULL || self->steps == NULL) {
    destroy_loop(&self->kernel);
    return NULL;
  }
  for (int32_t i = 0; i < self->step_count; ++i) {
    self->steps[i] = scheduled(self, &program->instructions[i]);
    if (self->steps[i].pass > self->last_pass) self->last_pass = self->steps[i].pass;
  }
  return &self->kernel;
}
