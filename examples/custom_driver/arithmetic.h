#pragma once

// What the device computes on single values.

#include <lt/driver.h>

/// A value of any of the device's types. A boolean is the integer 0 or 1.
typedef union word {
  float real;
  int32_t integer;
  uint32_t bits;  ///< For integer arithmetic, which must wrap.
} word;

/// For an instruction that depends on its operands alone. `from` is the type of `a`.
word compute(const lt_instruction* instruction, lt_type from, word a, word b, word c);

/// A reduction under way. Reals are gathered in a double: a float would lose the later terms of a
/// long sum.
typedef union total {
  double real;
  word integer;
} total;

total empty_total(const lt_instruction* reduction);
void add_to_total(const lt_instruction* reduction, total* so_far, word next);
word value_of_total(const lt_instruction* reduction, total all);
