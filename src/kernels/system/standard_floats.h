#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace lt::kernels {

/// Switches the thread to the default floating-point environment for this object's lifetime, so
/// that the host's rounding mode, traps and flush-to-zero do not affect results.
class StandardFloats {
 public:
  StandardFloats() {
    if (!is_standard()) set_modes(kStandard);
  }
  StandardFloats(const StandardFloats&) = delete;
  StandardFloats& operator=(const StandardFloats&) = delete;
  ~StandardFloats() {
    if (!is_standard()) set_modes(hosts_);
  }

 private:
#ifdef __x86_64__
  static constexpr std::uint64_t kStandard = 0x1F80;
  static constexpr std::uint64_t kStickyFlags = 0x3F;
  static std::uint64_t modes() { return _mm_getcsr(); }
  static void set_modes(std::uint64_t bits) { _mm_setcsr(bits); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kStandard = 0;
  static constexpr std::uint64_t kStickyFlags = 0;
  static std::uint64_t modes() {
    std::uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_modes(std::uint64_t bits) {
    asm volatile("msr fpcr, %0" : : "r"(bits) : "memory");
  }
#else
  static constexpr std::uint64_t kStandard = 0;
  static constexpr std::uint64_t kStickyFlags = 0;
  static std::uint64_t modes() { return 0; }
  static void set_modes(std::uint64_t /*bits*/) {}
#endif
  bool is_standard() const { return (hosts_ & ~kStickyFlags) == kStandard; }

  std::uint64_t hosts_ = modes();
};

}  // namespace lt::kernels
