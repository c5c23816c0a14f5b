#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace lt::kernels {

/// Sets aside the host's rounding mode, traps and flush-to-zero.
class StandardFloats {
#ifdef __x86_64__
 public:
  StandardFloats() {
    if (!is_standard()) _mm_setcsr(kStandard);
  }
  StandardFloats(const StandardFloats&) = delete;
  StandardFloats& operator=(const StandardFloats&) = delete;
  ~StandardFloats() {
    if (!is_standard()) _mm_setcsr(hosts_);
  }

 private:
  static constexpr unsigned kStandard = 0x1F80;
  static constexpr unsigned kStickyFlags = 0x3F;
  bool is_standard() const { return (hosts_ & ~kStickyFlags) == kStandard; }

  unsigned hosts_ = _mm_getcsr();
#endif
};

}  // namespace lt::kernels
