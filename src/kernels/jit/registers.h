#pragma once

#include <vector>

#include "kernels/loop/schedule.h"

namespace lt::kernels {

/// The register allocation of one loop. Its body is unrolled `copies` times, so each value takes a
/// *group* of that many consecutive registers.
struct LoopRegisters {
  int copies = 1;
  std::vector<int> group;  ///< For each value, or LT_NONE for one that lives in scratch memory.
};

/// Unrolls as far as `available` registers allow, up to `most_copies`. If even one copy does not
/// fit, the values that find no register stay in memory.
LoopRegisters assign_registers(const Schedule& schedule, const Schedule::Phase& phase,
                               int available, int most_copies);

}  // namespace lt::kernels
