#pragma once

#include <memory>

#include "kernels/loop/engine.h"
#include "kernels/loop/schedule.h"

namespace lt::kernels {

/// Returns the portable engine, a vectorised interpreter that takes any schedule on any processor.
/// It runs one instruction at a time over a tile of lanes, which amortises the dispatch. The tile
/// is sized to stay in the L1 cache.
std::unique_ptr<Engine> make_evaluator(const Schedule& schedule);

}  // namespace lt::kernels
