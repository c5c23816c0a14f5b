#pragma once

#include <cstddef>
#include <vector>

#include "kernels/loop/schedule.h"

namespace lt::kernels {

/// A consecutive range of a loop's actions, for a form of loop fission.
///
/// A long chain of dependent instructions, as in `exp`, stalls the processor: sixteen registers
/// hold few unrolled copies of it, and the out-of-order window does not reach past its end. So the
/// chain is cut into stages, and each stage runs on eight vectors before the next begins. The
/// processor overlaps those short chains, although they reuse the same registers.
struct Stage {
  std::size_t begin = 0, end = 0;
  std::vector<ir::ValueId> live_in;   ///< Loaded from earlier stages, through scratch memory.
  std::vector<ir::ValueId> live_out;  ///< Stored for later stages.
};

std::vector<Stage> cut_into_stages(const Schedule& schedule, const Schedule::Phase& phase);

}  // namespace lt::kernels
