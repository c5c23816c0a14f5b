#pragma once

// What has run so far, and which lines have made it slow.

#include <lt/runtime.h>

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace lt {

/// A line of the caller's that costs more than it must.
struct Finding {
  enum class Kind : std::uint8_t {
    compiles,     ///< It has led to one compile after another.
    evaluations,  ///< It keeps asking for a value that is pending.
    fallbacks,    ///< Its device leaves it to the CPU.
  };

  Kind kind = Kind::compiles;
  std::string operation;
  std::string file;
  std::int64_t line = 0;
  std::int64_t count = 0;
  std::string text;  ///< What happens, and what to do about it.
};

struct Report {
  /// The worst of each kind, then the second worst of each, and so on.
  std::vector<Finding> findings;
  Metrics metrics;
};

/// Covers all threads since the process began. `LT_REPORT=1` prints it at exit.
LT_API Report report();

/// The first ten findings, and then the counters.
LT_API std::string to_string(const Report& report);
LT_API std::ostream& operator<<(std::ostream& out, const Report& report);
LT_API std::string to_json(const Report& report);
/// In Prometheus's text format.
LT_API std::string to_prometheus(const Report& report);

}  // namespace lt
