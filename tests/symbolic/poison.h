#pragma once

// Memory that nobody has written holds NaN in every real type and a huge number in every integer
// type, so that a read past a real size changes a result or fails an index check.

#include <cstddef>
#include <span>

#include "runtime/process/settings.h"

namespace lt::test::symbolic {

void poison(std::span<std::byte> bytes);

/// The current target, but that each buffer starts out poisoned.
runtime::Target poisoned_target();

/// Poisons the free blocks that kernels take for themselves, which no driver sees.
void poison_pool();

}  // namespace lt::test::symbolic
