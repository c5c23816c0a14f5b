#pragma once

#include "ir/loop/loop_program.h"

namespace lt::ir {

/// Writes `sin`, `cos`, `tan`, `erfc`, `pow` or a remainder of `f32` as arithmetic on `f64`. These
/// magnify the rounding error of an inner step, so they need its extra bits. Returns LT_NONE for
/// any other opcode.
ValueId expand_widened(LoopWriter& code, const lt_instruction& step);

}  // namespace lt::ir
