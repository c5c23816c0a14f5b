// The device's one primitive: ([batch..., m, k], [batch..., k, n]) -> [batch..., m, n].

#include <stdlib.h>

#include "arena.h"
#include "kernel.h"

typedef struct factor {
  int32_t buffer;
  lt_number offset;
  lt_number* strides;
} factor;

typedef struct matmul {
  lt_kernel kernel;
  int32_t rank;      ///< Of both factors and of the result.
  lt_number* sizes;  ///< Of the result.
  lt_number depth;   ///< k
  factor left;
  factor right;
  int32_t result;
} matmul;

/// A row of the left factor or a column of the right one.
typedef struct line {
  const float* start;  ///< NULL if it does not lie inside its buffer.
  int64_t stride;
} line;

/// The line along `axis` that goes into the result's element at `position`.
static line line_for(const matmul* self, const factor* of, int32_t axis, int64_t position,
                     const lt_launch* launch, lt_message* why) {
  int64_t offset = number_at(of->offset, launch);
  for (int32_t i = self->rank - 1; i >= 0; --i) {
    const int64_t size = number_at(self->sizes[i], launch);
    if (i != axis) offset += position % size * number_at(of->strides[i], launch);
    position /= size;
  }
  const int64_t stride = number_at(of->strides[axis], launch);
  const int64_t span = ((number_at(self->depth, launch) - 1) * stride) + 1;
  const lt_buffer* buffer = launch->buffers[of->buffer];
  return (line){arena_at(buffer, offset * sizeof(float), span * sizeof(float), why), stride};
}

static lt_result run_matmul(const lt_kernel* kernel, const lt_launch* launch, lt_message* why) {
  const matmul* self = (const matmul*)kernel;
  const int64_t depth = number_at(self->depth, launch);
  int64_t count = 1;
  for (int32_t i = 0; i < self->rank; ++i) count *= number_at(self->sizes[i], launch);
  if (count == 0) return LT_OK;
  float* result = arena_at(launch->buffers[self->result], 0, count * sizeof(float), why);
  if (result == NULL) return LT_FAILED;

  for (int64_t position = 0; position < count; ++position) {
    double sum = 0;
    if (depth > 0) {
      const line row = line_for(self, &self->left, self->rank - 1, position, launch, why);
      const line column = line_for(self, &self->right, self->rank - 2, position, launch, why);
      if (row.start == NULL || column.start == NULL) return LT_FAILED;
      for (int64_t i = 0; i < depth; ++i)
        sum += (double)row.start[i * row.stride] * column.start[i * column.stride];
    }
    result[position] = (float)sum;
  }
  return LT_OK;
}

static void destroy_matmul(lt_kernel* kernel) {
  matmul* self = (matmul*)kernel;
  free(self->sizes);
  free(self->left.strides);
  free(self->right.strides);
  free(self);
}

static factor factor_of(const lt_operand* operand) {
  return (factor){operand->buffer, operand->offset, copy_numbers(operand->strides, operand->rank)};
}

lt_kernel* matmul_kernel(const lt_primitive* primitive) {
  matmul* self = malloc(sizeof *self);
  if (self == NULL) return NULL;
  const int32_t rank = primitive->result_rank;
  *self = (matmul){
      .kernel = {run_matmul, destroy_matmul},
      .rank = rank,
      .sizes = copy_numbers(primitive->result_sizes, rank),
      .depth = primitive->operands[0].sizes[rank - 1],
      .left = factor_of(&primitive->operands[0]),
      .right = factor_of(&primitive->operands[1]),
      .result = primitive->result,
  };
  if (self->sizes == NULL || self->left.strides == NULL || self->right.strides == NULL) {
    destroy_matmul(&self->kernel);
    return NULL;
  }
  return &self->kernel;
}
