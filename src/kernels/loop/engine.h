#pragma once

#include <lt/driver.h>

#include <cstddef>
#include <cstdint>

namespace lt::kernels {

/// Which engines may run a loop. Each falls back to the one before it.
enum class EngineChoice : std::uint8_t { portable, jit_avx2, jit_widest };

/// Whether a launch moves more data than the caches hold. It changes no result.
enum class Traffic : std::uint8_t { cached, streaming };

/// One of the program's forms (an affine index over the loop's axes) for one call of an engine: its
/// value at the first point, and its stride along each axis of the schedule.
struct Cursor {
  std::int64_t start, per_step, per_lane, per_serial;
};

/// The arguments of one call of an engine, which covers a box of points along the schedule's three
/// axes.
struct Frame {
  std::int64_t steps = 1;
  std::int64_t lanes = 1;
  std::int64_t serial = 1;
  /// If the schedule reduces its lanes, the JIT can take this many rows through each pass in turn,
  /// so that one row's work hides the latency of another's reduction. Each row has its own scratch
  /// memory and caches.
  std::int64_t interleaved_rows = 1;
  const Cursor* cursors = nullptr;
  std::byte* const* buffers = nullptr;
  const std::int64_t* arguments = nullptr;
  std::byte* scratch = nullptr;  ///< `Engine::scratch_bytes`, aligned to 64.
  std::byte* caches = nullptr;   ///< One row cache after another, likewise aligned.
  std::int64_t cache_bytes = 0;  ///< Of each: enough for the lanes, rounded up to 64 of them.
  lt_status status = {LT_NONE, 0};
};

/// Runs one schedule: either the JIT's code or the portable evaluator. An engine is immutable, so
/// any number of threads may call it.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  virtual std::size_t scratch_bytes() const = 0;
  virtual void run(Frame& frame) const = 0;
};

}  // namespace lt::kernels
