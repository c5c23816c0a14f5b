#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "http/server.h"

namespace serve {

/// What the server has done. Any thread may change or read them.
struct Counters {
  using Count = std::atomic<std::int64_t>;

  HttpCounters http;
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
