#pragma once

#include <memory>
#include <string_view>

#include "kernels/loop/engine.h"
#include "kernels/loop/schedule.h"

namespace lt::kernels {

/// Machine code for the schedule, on x86-64 with AVX2 and FMA or with AVX-512. Null if the choice
/// or the processor rules it out, if executable memory is refused, or if `Generator::supports` says
/// no. With a name, the code is listed in the map that `perf` reads.
std::unique_ptr<Engine> compile_jit(const Schedule& schedule, EngineChoice choice, Traffic traffic,
                                    std::string_view name);

/// Whether `compile_jit` takes LT_OP_SCALE.
bool jit_has_scale(EngineChoice choice);

}  // namespace lt::kernels
