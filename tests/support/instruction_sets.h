#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace lt::test {

/// Runs `action` once with each set of vector instructions that Highway's kernels can use here.
template <class Action>
void for_each_instruction_set(const Action& action) {
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  };
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    const Restore restore;
    hwy::SetSupportedTargetsForTest(target);
    action();
  }
}

}  // namespace lt::test
