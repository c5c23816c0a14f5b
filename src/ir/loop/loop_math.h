#pragma once

#include "ir/loop/loop_program.h"

namespace lt::ir {

struct Expansion {
  /// Whether the engine has every operation on `f64` and `i64`. Otherwise only `exp`, `log`, `tanh`
  /// and `erf` of `f32` are expanded.
  bool doubles = false;
  bool keep_scale = false;
};

/// Replaces the functions of reals, and their remainder, by arithmetic. Every engine runs this one
/// expansion, so all of them give the same bits. It leaves the `f64` forms of those in
/// widened_math.h, for which there is no wider type.
LoopProgram expand_math(const LoopProgram& program, Expansion expansion = {});

}  // namespace lt::ir
