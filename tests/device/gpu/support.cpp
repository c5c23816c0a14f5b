#include "device/gpu/support.h"

#include <cstdlib>

namespace lt::test {

Device tested_device() {
  const char* name = std::getenv("LT_TEST_DEVICE");
  return Device(name != nullptr ? name : "opencl");
}

void Gpu::SetUp() {
  try {
    tested_device();
  } catch (const Error& error) {
    if (std::getenv("LT_TEST_DEVICE") != nullptr) throw;
    GTEST_SKIP() << error.what();
  }
}

Tensor on_device(const Tensor& x) {
  const Tensor moved = x.to(tested_device());
  eval(moved);
  return moved;
}

testing::AssertionResult all_agree(const std::function<Tensors(const Tensors&)>& body,
                                   const Tensors& inputs, double tolerance) {
  Tensors moved;
  for (const Tensor& input : inputs) moved.push_back(on_device(input));
  Tensors got;
  const auto run = [&] {
    got = body(moved);
    eval(got);
  };
  if (counted(&Metrics::fallbacks, run) != 0) return testing::AssertionFailure() << "it fell back";
  const Tensors wanted = body(inputs);
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (testing::AssertionResult same = matches(got[i].to(Device()), wanted[i], tolerance); !same)
      return same << " in result " << i;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult agrees(const std::function<Tensor(const Tensor&)>& body, const Tensor& x,
                                double tolerance) {
  return all_agree([&](const Tensors& in) { return Tensors{body(in[0])}; }, {x}, tolerance);
}

}  // namespace lt::test
