#pragma once

#include <gtest/gtest.h>
#include <lt/lt.h>

#include <functional>

#include "device/gpu/support.h"

namespace lt::test {

/// Runs `body` in a process that has not started OpenCL yet, which does much only once. The
/// process must pass its checks, print nothing and exit normally.
void in_new_process(const std::function<void()>& body);

}  // namespace lt::test
