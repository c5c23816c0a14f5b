#pragma once

#include "ir/loop/loop_program.h"

namespace lt::ir {

struct Expansion {
  bool doubles = false;  ///< Whether `f64` is expanded too, which takes `i64`.
  bool keep_scale = false;
};

/// Replaces exp, log, tanh and erf by arithmetic. Every engine runs this one
/// expansion, so all of them give the same bits.
LoopProgram expand_math(const LoopProgram& program, Expansion expansion = {});

}  // namespace lt::ir
