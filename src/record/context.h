#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace lt::record {

class SiteScope;
class TapeScope;
class Trace;
class Value;

/// All that a thread's recording depends on. Threads share none of it, so recording takes no lock.
struct Context {
  /// Whether nodes go into the graph of a function or a body. Otherwise they belong to lazy code,
  /// which may evaluate them at any time.
  bool is_tracing() const { return trace != nullptr; }

  const SiteScope* call = nullptr;  ///< The outermost public call that is running.
  /// The names of the open `lt::Scope`s. It points into the innermost.
  const std::shared_ptr<const std::string>* scope_names = nullptr;
  Trace* trace = nullptr;  ///< The innermost.

  const TapeScope* tapes = nullptr;  ///< The innermost, if a gradient will be taken.

  // Counters that tell calls and views apart.
  std::uint64_t calls = 0;
  std::uint64_t views = 0;
  // How much has been recorded and stored so far, for the budget of pending work.
  std::int64_t node_clock = 0;
  std::int64_t byte_clock = 0;
  /// While values are being destroyed: those whose turn is still to come.
  std::vector<std::shared_ptr<Value>>* releasing = nullptr;
};

/// It needs no destructor, so the host may use tensors while its thread ends.
inline Context& context() {
  static constinit thread_local Context instance;
  return instance;
}

}  // namespace lt::record
