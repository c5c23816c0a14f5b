#pragma once

#include <cstdint>
#include <string_view>

#include "io/common/entry.h"
#include "io/common/source.h"

namespace lt::io {

/// Bounds the memory that one load spends on anything but elements: parsing headers, and keeping
/// the names, shapes and metadata in them. A few bytes of header can describe something that takes
/// a kilobyte, so the size of the file is no bound.
class HeaderBudget {
 public:
  /// Headers may take `max_bytes` and a fixed allowance, so that a limit that just fits the
  /// elements of an ordinary file does not refuse its header.
  explicit HeaderBudget(std::uint64_t max_bytes);

  /// Throws `ErrorKind::bound` unless there is room for `bytes` that will soon be freed again.
  void require(std::uint64_t bytes, const Source& source) const;
  /// Checks like `require`, and then deducts `bytes`, for memory that is kept until the load ends.
  void charge(std::uint64_t bytes, const Source& source);
  /// Charges for `entry`, and for the tensor that it will become, less the elements.
  void charge(const Entry& entry, const Source& source);
  /// Charges for an item of a `TextMap`.
  void charge(std::string_view key, std::string_view value, const Source& source);

 private:
  std::uint64_t max_bytes_;
  std::uint64_t left_;
};

}  // namespace lt::io
