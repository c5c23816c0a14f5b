#pragma once

// Whether a running kernel may be cancelled, or refused memory. The context belongs to the calling
// thread, and `parallel_for` passes it on to the workers.

#include <atomic>
#include <cstdint>
#include <stop_token>

namespace lt::kernels {

struct RunContext {
  const std::stop_token* stop = nullptr;
  /// Not null while kernels overwrite data that cannot be restored. The memory limit is then not
  /// enforced, and the kernels set the flag before their first store.
  std::atomic<bool>* has_overwritten = nullptr;
};

const RunContext& run_context();

/// Sets the calling thread's context for a while.
class RunScope {
 public:
  explicit RunScope(RunContext context);
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;
  ~RunScope();

 private:
  RunContext outer_;
};

/// Throws `ErrorKind::cancelled` if the caller has been asked to stop.
void throw_if_stopped();

/// Calls `throw_if_stopped` once in 65,536 iterations, for iteration `i` of a long loop with a
/// cheap body.
inline void poll_stop(std::int64_t i) {
  if ((i & 0xFFFF) == 0xFFFF) throw_if_stopped();
}

}  // namespace lt::kernels
