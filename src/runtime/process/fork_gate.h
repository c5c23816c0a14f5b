#pragma once

#include <new>

namespace lt::runtime {

/// While one lives, this thread may hold any of the library's locks, which a forked child would
/// find held for ever. So `fork` first waits up to a second for all to end, and keeps new ones
/// out. If that is not enough, the child may not use the library. They may nest.
class InsideLibrary {
 public:
  /// Throws in such a child.
  InsideLibrary();
  explicit InsideLibrary(std::nothrow_t /*unused*/) noexcept;
  InsideLibrary(const InsideLibrary&) = delete;
  InsideLibrary& operator=(const InsideLibrary&) = delete;
  ~InsideLibrary();

  static bool is_usable();
};

}  // namespace lt::runtime
