#pragma once

// The two kinds of kernel, and what they have in common.

#include <lt/driver.h>
#include <stdlib.h>
#include <string.h>

/// The first member of each kind. A kernel never changes, so any number of threads may run it.
struct lt_kernel {
  lt_result (*run)(const lt_kernel* kernel, const lt_launch* launch, lt_message* why);
  void (*destroy)(lt_kernel* kernel);
};

/// These give NULL if the host's memory runs out.
lt_kernel* loop_kernel(const lt_loop_program* program);
lt_kernel* matmul_kernel(const lt_primitive* primitive);

/// What lt passes lasts only for the call, so a kernel keeps copies.
static inline lt_number* copy_numbers(const lt_number* numbers, size_t count) {
  // One more, since malloc(0) may give NULL.
  lt_number* copy = malloc((count + 1) * sizeof *copy);
  if (copy != NULL && count > 0) memcpy(copy, numbers, count * sizeof *copy);
  return copy;
}

static inline int64_t number_at(lt_number number, const lt_launch* launch) {
  return number.argument == LT_NONE ? number.value : launch->arguments[number.argument];
}
