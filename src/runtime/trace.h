#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ir/size_check.h"
#include "runtime/random_stream.h"
#include "runtime/site.h"
#include "runtime/value.h"

namespace lt::runtime {

/// 0 stands for lazy code, outside any trace.
using TraceId = std::uint64_t;

/// While one lives, this thread is tracing a function for `lt::compile`.
class Trace {
 public:
  /// Slots from `first_free_slot` on are for random numbers.
  explicit Trace(std::int64_t first_free_slot = 0, ir::DeviceId device = ir::kCpu);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  TraceId id() const { return id_; }
  ir::DeviceId device() const { return device_; }
  /// The slot that each call fills from the draw.
  Dim add_draw(Draw draw);

  /// What each call must check. A check's origin is its position in `sites`.
  std::vector<ir::SizeCheck> checks;
  std::vector<Site> sites;
  std::vector<Draw> draws;
  std::vector<ValueRef>
      measures;  ///< Each call computes these, whether or not a result needs them.

  /// Involved sizes, and the measured symbols that stand for them.
  std::vector<std::pair<Dim, Dim>> abbreviations;

 private:
  TraceId id_;
  std::int64_t first_free_slot_;
  ir::DeviceId device_;
  Trace* enclosing_;
};

/// Null in lazy code.
Trace* innermost_trace();
TraceId current_trace();

/// The start of the draw's range: a number, or while tracing a symbol that each call gives one.
Dim reserve(const Draw& draw);

/// Throws if the condition fails. If it depends on symbols, lazy code evaluates them, and a trace
/// leaves it to each call. The error reads "<expectation>, but got <got()>", or names the sizes
/// without `got`.
void require(const ir::SizeCheck& check, const std::function<std::string()>& got = {});

/// A size such as n / m means something only if m is not 0.
void require_divisors(const Dim& size);

/// For a symbol met outside `lt::compile`.
[[noreturn]] void fail_untraced(const Dim& size);

}  // namespace lt::runtime
