#pragma once

#include <memory>

#include "kernels/loop/engine.h"
#include "kernels/loop/schedule.h"

namespace lt::kernels {

/// An engine for any schedule on any processor: it runs one instruction at a time over a tile of
/// lanes that stays in the first-level cache.
std::unique_ptr<Engine> make_evaluator(const Schedule& schedule);

}  // namespace lt::kernels
