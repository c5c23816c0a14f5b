#include "device/opencl/support.h"

#include <cstdlib>
#include <iostream>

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

}  // namespace lt::test
