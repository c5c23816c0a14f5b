#pragma once

#include <atomic>
#include <cstdint>

#include "http/server.h"
#include "queue.h"

namespace serve {

/// What the server has done. Any thread may change or read them.
struct Counters {
  HttpCounters http;
  QueueCounters queue;  ///< It counts tokens.
  std::atomic<std::int64_t> texts = 0, tokens = 0, padding_tokens = 0;
};

}  // namespace serve
