#pragma once

// What an importer of another graph format needs besides the operators. lt/onnx.h is built on this.

#include <lt/device.h>
#include <lt/dim.h>

#include <memory>
#include <string>
#include <string_view>

namespace lt::frontend {

/// While one lives, all that this thread records counts as a single call of `operation`, which must
/// be a literal. Errors, `explain` and profiles give `source` where they would give a line. In lazy
/// code, new tensors are made on `device`. Of nested ones, the innermost counts.
class LT_API NamedCall {
 public:
  NamedCall(std::string_view operation, std::shared_ptr<const std::string> source,
            const Device& device);
  NamedCall(const NamedCall&) = delete;
  NamedCall& operator=(const NamedCall&) = delete;
  ~NamedCall();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Throws an error that names the running call.
[[noreturn]] LT_API void fail(ErrorKind kind, std::string_view problem);
/// Throws "<expectation>, but got <a> and <b>" unless the two are equal: at once, or for symbols of
/// a trace in each run. `expectation` must be a literal.
LT_API void require_equal(const Dim& a, const Dim& b, std::string_view expectation);

/// Whether this thread is tracing a function or a body, so that tensors have no elements.
LT_API bool is_tracing();

/// While one lives, this thread runs lazy code even in the middle of a trace. It can then compute
/// with, and read, tensors from outside that trace.
class LT_API OutsideTrace {
 public:
  OutsideTrace();
  OutsideTrace(const OutsideTrace&) = delete;
  OutsideTrace& operator=(const OutsideTrace&) = delete;
  ~OutsideTrace();

 private:
  void* suspended_;
};

}  // namespace lt::frontend
