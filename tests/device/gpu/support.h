#pragma once

// The tests of this folder run on the device that LT_TEST_DEVICE names, or else on OpenCL.
// lt_conformance covers the operators. These reach what its small cases do not, with few kernels,
// since PoCL is slow to compile them.

#include <gtest/gtest.h>
#include <lt/lt.h>

#include <functional>
#include <vector>

#include "support/tensors.h"

namespace lt::test {

Device tested_device();

/// Skips its tests if there is no such device.
class Gpu : public testing::Test {
 protected:
  void SetUp() override;
};

/// Evaluated there.
Tensor on_device(const Tensor& x);

using Tensors = std::vector<Tensor>;

/// Whether `body` gives the same on the device as on the CPU, without falling back.
testing::AssertionResult agrees(const std::function<Tensor(const Tensor&)>& body, const Tensor& x,
                                double tolerance = 0);
testing::AssertionResult all_agree(const std::function<Tensors(const Tensors&)>& body,
                                   const Tensors& inputs, double tolerance = 0);

inline Tensor gram(const Tensor& x) { return matmul(x, x.transpose(-1, -2)); }

}  // namespace lt::test
