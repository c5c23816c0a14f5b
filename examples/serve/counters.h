#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

namespace serve {

/// What the server has done. Any thread may change or read them.
struct Counters {
  using Count = std::atomic<std::int64_t>;

  std::array<Count, 600> responses{};  ///< By status.
  Count connections = 0;
  Count queued_tokens = 0;
  Count batches = 0;
  Count failed_batches = 0;
  Count texts = 0;
  Count tokens = 0;
  Count padding_tokens = 0;
};

/// In Prometheus's text format.
std::string to_prometheus(const Counters& counters);

}  // namespace serve
