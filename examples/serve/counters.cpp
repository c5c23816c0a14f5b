#include "counters.h"

#include <cstddef>
#include <sstream>
#include <string_view>

namespace serve {

std::string to_prometheus(const Counters& counters) {
  std::ostringstream out;
  const auto describe = [&](std::string_view name, std::string_view help) {
    out << "# HELP " << name << ' ' << help << "\n# TYPE " << name
        << (name.ends_with("_total") ? " counter\n" : " gauge\n");
  };
  const auto print = [&](std::string_view name, std::int64_t value, std::string_view help) {
    describe(name, help);
    out << name << ' ' << value << '\n';
  };

  describe("serve_responses_total", "Responses, by HTTP status.");
  for (std::size_t status = 0; status < counters.http.responses.size(); ++status) {
    if (const std::int64_t count = counters.http.responses[status]; count > 0)
      out << "serve_responses_total{status=\"" << status << "\"} " << count << '\n';
  }
  print("serve_connections", counters.http.connections, "Connections being served.");
  print("serve_queued_tokens", counters.queued_tokens, "Tokens that wait for the model.");
  print("serve_batches_total", counters.batches, "Calls of the model that succeeded.");
  print("serve_failed_batches_total", counters.failed_batches, "Calls of the model that failed.");
  print("serve_texts_total", counters.texts, "Texts embedded.");
  print("serve_tokens_total", counters.tokens, "Tokens in those texts.");
  print("serve_padding_tokens_total", counters.padding_tokens, "Tokens added to fill batches.");
  return out.str();
}

}  // namespace serve
