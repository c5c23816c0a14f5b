#pragma once

#include "ir/loop_program.h"

namespace lt::ir {

/// Replaces `f32` exp, log, tanh and erf by arithmetic, and LT_OP_SCALE too unless `keep_scale`.
/// Every engine runs this one expansion, so all of them give the same bits.
LoopProgram expand_math(const LoopProgram& program, bool keep_scale);

}  // namespace lt::ir
