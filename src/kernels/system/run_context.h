#pragma once

// What decides whether a running kernel may be cut short. It belongs to the calling thread, and
// `parallel_for` hands it on to the workers.

#include <atomic>
#include <cstdint>
#include <stop_token>

namespace lt::kernels {

struct RunContext {
  const std::stop_token* stop = nullptr;
  /// Set while kernels overwrite what cannot be restored. The memory limit then refuses them
  /// nothing, and they raise the flag before their first store.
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

/// The same now and then, for turn `i` of a long loop whose turns take nanoseconds.
inline void poll_stop(std::int64_t i) {
  if ((i & 0xFFFF) == 0xFFFF) throw_if_stopped();
}

}  // namespace lt::kernels
