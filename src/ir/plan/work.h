#pragma once

#include <cstdint>
#include <functional>

#include "ir/plan/plan.h"

namespace lt::ir {

struct Work {
  double bytes =
      0;  ///< Each element that is read or written counts once, as if caches were perfect.
  double flops = 0;  ///< A function such as `exp` counts as one.
};

/// What a step does if its sizes have the numbers that `number` gives.
Work work_of(const Plan& plan, const Step& step,
             const std::function<std::int64_t(const Dim&)>& number);

}  // namespace lt::ir
