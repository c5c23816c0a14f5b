#pragma once

// The JIT: an `Engine` that compiles a loop program to AVX2 or AVX-512 with Xbyak. `Generator` lays
// out the loops, and `Assembler` emits each instruction. Loops that it declines go to the evaluator
// in portable/.

#include <memory>
#include <string_view>

#include "kernels/loop/engine.h"
#include "kernels/loop/schedule.h"

namespace lt::kernels {

/// Compiles the schedule, on x86-64 with AVX2 and FMA or with AVX-512. Returns null if `choice` or
/// the processor rules that out, if the system refuses executable memory, or if
/// `Generator::supports` is false. Given a name, the code is listed in the map that `perf` reads.
std::unique_ptr<Engine> compile_jit(const Schedule& schedule, EngineChoice choice, Traffic traffic,
                                    std::string_view name);

/// Whether `compile_jit` takes LT_OP_SCALE.
bool jit_has_scale(EngineChoice choice);

}  // namespace lt::kernels
