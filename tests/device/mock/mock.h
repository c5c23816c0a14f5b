#pragma once

// What a test can see and switch in the mock plug-in, which wraps the sample driver.

#include <lt/driver.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace lt::test {

/// One function of the driver's table.
struct MockCall {
  /// Lets `successes` more calls through, and fails the next.
  void fail_after(std::int64_t successes, lt_result how = LT_FAILED) {
    result = how;
    failing = count + successes;
  }

  std::atomic<std::int64_t> count = 0;
  std::atomic<std::int64_t> failing = -1;  ///< The `count` at which a call fails.
  std::atomic<lt_result> result = LT_FAILED;
};

inline constexpr const char* mock_complaint = "the mock was told to fail";

struct MockState {
  // These five may change only before the plug-in is loaded.
  lt_driver table{};
  void (*later_function)() = nullptr;  ///< Where a later minor version would append to the table.
  std::uint64_t declined_opcodes = 0;  ///< A bit for each.
  std::int32_t devices = 1;
  std::array<char, 16> name{};

  MockCall count_devices, open, allocate, upload, download, compile, launch, synchronize;
  std::atomic<std::int64_t> uploaded_bytes = 0;
  std::atomic<std::int64_t> live_buffers = 0;
  std::atomic<std::int64_t> live_kernels = 0;
};

}  // namespace lt::test

extern "C" [[gnu::visibility("default")]] lt::test::MockState* lt_mock_state();
