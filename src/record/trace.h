#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ir/graph/size_check.h"
#include "record/context.h"
#include "record/random_stream.h"
#include "record/site.h"
#include "record/value.h"

namespace lt::record {

/// A size check, with the call that asks for it.
struct RecordedCheck {
  ir::SizeCheck check;
  Site site;
};

/// What a trace has recorded besides the values that its results lead to.
struct TraceLog {
  std::vector<RecordedCheck> checks;  ///< Each run must make them.
  std::vector<ValueRef> must_run;     ///< As for `Operation::must_run`.
  /// In a body: the size check that has last failed, and ended the trace with an error.
  std::optional<RecordedCheck> unmet{};
};

/// While one lives, this thread records the graph of a function, or of a body.
class Trace {
 public:
  enum class Kind : std::uint8_t { function, body };

  /// A body inside another trace uses that one's streams and device instead of these.
  Trace(Kind kind, ir::DeviceId device, StreamTable& streams);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace() { context().trace = enclosing_; }

  TraceId id() const { return id_; }
  Kind kind() const { return kind_; }
  ir::DeviceId device() const { return device_; }
  StreamTable& streams() const { return *streams_; }

  /// Whether what it records ends up in a compiled function, and not in a node of lazy code.
  bool is_for_function() const { return is_for_function_; }
  /// Whether it may use the symbols and values of that trace: its own, or for a body those of the
  /// code around it.
  bool sees(TraceId other) const;

  TraceLog log;
  /// Involved sizes, and the measured symbols that stand for them.
  std::vector<std::pair<Dim, Dim>> abbreviations;

 private:
  Trace* enclosing_;
  TraceId id_;
  Kind kind_;
  bool is_for_function_;
  ir::DeviceId device_;
  StreamTable* streams_;
};

inline TraceId current_trace() { return context().is_tracing() ? context().trace->id() : kLazy; }
/// As `Trace::sees`, for whatever this thread is recording.
inline bool is_visible(TraceId trace) {
  return context().is_tracing() ? context().trace->sees(trace) : trace == kLazy;
}

/// The start of a new range of `count` numbers: a number, or while tracing a symbol that each run
/// gives one.
Dim reserve(const std::shared_ptr<RandomStream>& stream, const Dim& count);

/// Throws if the condition fails. If it depends on symbols, lazy code evaluates them, and a trace
/// leaves it to each run. The error reads "<expectation>, but got <got()>", or names the sizes
/// without `got`.
void require(const ir::SizeCheck& check, const std::function<std::string()>& got = {});

/// A size such as n / m means something only if m is not 0.
void require_divisors(const Dim& size);

/// For a symbol met outside `lt::compile`.
[[noreturn]] void fail_untraced(const Dim& size);

}  // namespace lt::record
