#pragma once

#include <cstdint>

namespace lt::kernels {

/// The properties of the processor that block sizes and thread counts are chosen from.
struct Machine {
  int cores = 1;                                   ///< Physical cores that this process may run on.
  std::int64_t l1_bytes = std::int64_t{32} << 10;  ///< Data cache of one core.
  std::int64_t l2_bytes = std::int64_t{512} << 10;  ///< Second-level cache of one core.
  std::int64_t l3_bytes = std::int64_t{32} << 20;   ///< Third-level cache, with all who share it.
  /// Whether sequential reads are fastest without software prefetches, as on AMD's processors.
  bool prefers_hardware_prefetch = false;
  /// Instructions for products of narrow types, which Highway's targets do not cover.
  bool has_avx_vnni = false, has_avx512_vnni = false, has_avx512_bf16 = false;
  /// Whether the last is faster than `f32`. Intel's processors have AMX for that instead.
  bool prefers_avx512_bf16 = false;
};

/// Probed once. What cannot be found out keeps the default above.
const Machine& machine();

}  // namespace lt::kernels
