#pragma once

#include <vector>

#include "kernels/loop/schedule.h"

namespace lt::kernels {

/// Where the values of one loop live. A loop's body is unrolled into `copies` side by side, so a
/// value takes that many consecutive registers: a group.
struct LoopRegisters {
  int copies = 1;
  std::vector<int> group;  ///< For each value, or LT_NONE for one that lives in scratch memory.
};

/// Unrolls as far as `available` registers allow, up to `most_copies`. If even one copy does not
/// fit, the values that find no register stay in memory.
LoopRegisters assign_registers(const Schedule& schedule, const Schedule::Phase& phase,
                               int available, int most_copies);

}  // namespace lt::kernels
