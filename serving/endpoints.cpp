#include "endpoints.h"

#include <lt/error.h>
#include <lt/report.h>

#include <new>
#include <sstream>

namespace serve {

Reply metrics_reply(const HttpCounters& http, const QueueCounters& queue,
                    const std::vector<Metric>& more) {
  std::ostringstream out;
  out << lt::to_prometheus(lt::report());
  const auto describe = [&](std::string_view name, std::string_view help) {
    out << "# HELP " << name << ' ' << help << "\n# TYPE " << name
        << (name.ends_with("_total") ? " counter\n" : " gauge\n");
  };
  describe("serve_responses_total", "Responses, by HTTP status.");
  for (std::size_t status = 0; status < http.responses.size(); ++status) {
    if (const std::int64_t count = http.responses[status]; count > 0)
      out << "serve_responses_total{status=\"" << status << "\"} " << count << '\n';
  }
  std::vector<Metric> all = {
      {"serve_connections", http.connections, "Connections being served."},
      {"serve_batches_total", queue.batches, "Calls of the model that succeeded."},
      {"serve_failed_batches_total", queue.failed_batches, "Calls of the model that failed."}};
  all.insert(all.end(), more.begin(), more.end());
  for (const auto& [name, value, help] : all) {
    describe(name, help);
    out << name << ' ' << value << '\n';
  }
  return {.body = out.str(), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

void require_method(const Request& request, std::string_view method) {
  if (request.method == method || (method == "GET" && request.method == "HEAD")) return;
  const char* allowed = method == "GET" ? "GET, HEAD" : "POST";
  Refusal refusal(405, "method_not_allowed", std::string("this path takes only ") + allowed);
  refusal.allowed_methods = allowed;
  throw Refusal(refusal);
}

Refusal current_refusal() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const std::exception& error) {
    const auto* own = dynamic_cast<const lt::Error*>(&error);
    if (own != nullptr ? own->kind() == lt::ErrorKind::memory
                       : dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
      return {503, "out_of_memory", error.what()};
    return {500, "internal_error", error.what()};
  }
}

Reply refusal_reply(const Refusal& refusal, std::string body) {
  Reply reply{.status = refusal.status, .body = std::move(body)};
  if (reply.status == 429 || reply.status == 503) reply.headers.emplace_back("Retry-After", "1");
  if (refusal.allowed_methods != nullptr)
    reply.headers.emplace_back("Allow", refusal.allowed_methods);
  return reply;
}

}  // namespace serve
