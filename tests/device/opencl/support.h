#pragma once

#include <gtest/gtest.h>
#include <lt/lt.h>

#include <functional>

namespace lt::test {

/// Runs `body` in a process that has not started OpenCL yet, which does much only once. The
/// process must pass its checks, print nothing and exit normally.
void in_new_process(const std::function<void()>& body);

/// Evaluated on the first OpenCL device.
Tensor on_device(const Tensor& x);

/// Whether `body` gives the same on that device as on the CPU, without falling back.
testing::AssertionResult agrees(const std::function<Tensor(const Tensor&)>& body, const Tensor& x,
                                double tolerance = 0);

inline Tensor gram(const Tensor& x) { return matmul(x, x.transpose(-1, -2)); }

}  // namespace lt::test
