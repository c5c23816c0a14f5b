#include "device/opencl/support.h"

#include <cstdlib>
#include <iostream>

#include "support/tensors.h"

namespace lt::test {

void in_new_process(const std::function<void()>& body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run_and_exit = [&] {
    body();
    // GoogleTest keeps quiet in the child, and shows only what that writes to stderr.
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::exit(0);
  };
  EXPECT_EXIT(run_and_exit(), testing::ExitedWithCode(0), testing::IsEmpty());
}

Tensor on_device(const Tensor& x) {
  const Tensor moved = x.to(Device("opencl"));
  eval(moved);
  return moved;
}

testing::AssertionResult agrees(const std::function<Tensor(const Tensor&)>& body, const Tensor& x,
                                double tolerance) {
  const Tensor got = body(on_device(x)).to(Device());
  if (counted(&Metrics::fallbacks, [&] { eval(got); }) != 0)
    return testing::AssertionFailure() << "it fell back";
  return matches(got, body(x), tolerance);
}

}  // namespace lt::test
