#pragma once

// Answers that any server of a model gives.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "http/server.h"
#include "queue.h"

namespace serve {

/// A counter if its name ends in "_total", and otherwise a gauge.
struct Metric {
  std::string_view name;
  std::int64_t value;
  std::string_view help;
};

/// In Prometheus's text format: the library's counters, the server's, the queue's, and `more`.
Reply metrics_reply(const HttpCounters& http, const QueueCounters& queue,
                    const std::vector<Metric>& more);

/// Throws `Refusal` unless the request has that method. HEAD counts as GET.
void require_method(const Request& request, std::string_view method);

/// The refusal that stands for the exception which is being handled.
Refusal current_refusal();

/// With the status and the headers that go with the refusal.
Reply refusal_reply(const Refusal& refusal, std::string body);

}  // namespace serve
