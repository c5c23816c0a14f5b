#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>
#include <iostream>
#include <string>

namespace lt::test {

/// Starts the test again in a new process, and there runs `checks` with a variable set that lt has
/// yet to read. What it prints to standard error, at exit too, must match `printed`.
inline void with_variable(const char* name, const std::string& value,
                          const std::function<void()>& checks, const std::string& printed = "") {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    setenv(name, value.c_str(), /*overwrite=*/1);
    checks();
    // A child's failures are not printed for it.
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), printed);
}

}  // namespace lt::test
