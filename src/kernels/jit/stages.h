#pragma once

#include <cstddef>
#include <vector>

#include "kernels/loop/schedule.h"

namespace lt::kernels {

/// A run of a loop's actions.
///
/// A long chain of dependent instructions, as in `exp`, keeps a processor waiting: sixteen
/// registers hold few copies of it, and the scheduler does not see past its end. So the chain is
/// cut, and each stage runs on eight vectors before the next begins. Those overlap in the same
/// registers.
struct Stage {
  std::size_t begin = 0, end = 0;
  std::vector<ir::ValueId> live_in;   ///< From earlier stages, through scratch memory.
  std::vector<ir::ValueId> live_out;  ///< For later ones.
};

std::vector<Stage> cut_into_stages(const Schedule& schedule, const Schedule::Phase& phase);

}  // namespace lt::kernels
