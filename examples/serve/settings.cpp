#include "settings.h"

#include <algorithm>
#include <array>
#include <iomanip>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include "common/arguments.h"
#include "options.h"

namespace serve {
namespace {

struct LimitOption {
  std::string_view name;
  std::size_t* limit;
  std::size_t most;
  std::string_view meaning;
};

auto limit_options(Settings& settings) {
  HttpLimits& http = settings.http;
  Limits& limits = settings.limits;
  return std::to_array<LimitOption>({
      {"--max-connections", &http.connections, 10'000, "connections open at once"},
      {"--max-body-bytes", &http.body_bytes, 1 << 30, "a request's body, once decompressed"},
      {"--max-inputs", &limits.inputs, 10'000, "texts in a request"},
      {"--max-text-bytes", &limits.text_bytes, 1 << 30, "one text"},
      {"--max-queue-tokens", &limits.queue_tokens, 1 << 30, "tokens that wait for the model"},
      {"--max-batch-tokens", &limits.batch_tokens, 1 << 30, "tokens in a batch, with its padding"},
      {"--timeout", &http.timeout_seconds, 86'400,
       "seconds to stay idle, send a request or read an answer"},
  });
}

std::size_t number(const std::string& name, const std::string& text, std::size_t least,
                   std::size_t most) {
  if (const auto value = common::parse_number(text, least, most)) return *value;
  throw std::invalid_argument(name + " needs a whole number from " + std::to_string(least) +
                              " to " + std::to_string(most) + ", but got " + text);
}

}  // namespace

Settings parse_settings(std::span<const std::string> arguments) {
  Settings settings;
  settings.model = embed::default_model_folder();
  for (common::Arguments argument(arguments); argument.next();) {
    const std::string name = argument.name();
    const auto value = [&] {
      std::string text = argument.take_value();
      if (text.empty()) throw std::invalid_argument(name + " needs a value");
      return text;
    };

    if (argument.asks_for_help()) {
      settings.help = true;
    } else if (argument.text() == "--truncate") {
      settings.truncate = true;
    } else if (name == "--model") {
      settings.model = value();
    } else if (name == "--device") {
      settings.device = value();
    } else if (name == "--host") {
      settings.host = value();
    } else if (name == "--port") {
      settings.port = number(name, value(), 0, 65'535);
    } else {
      const auto options = limit_options(settings);
      const auto* option = std::ranges::find(options, name, &LimitOption::name);
      if (option == options.end()) throw std::invalid_argument("unknown option " + argument.text());
      *option->limit = number(name, value(), 1, option->most);
    }
  }
  return settings;
}

std::string usage() {
  std::ostringstream out;
  out << R"(Usage: serve [OPTION...]

Serves sentence embeddings over HTTP, as OpenAI's API does: POST /v1/embeddings, and GET
/v1/models, /health and /metrics. SIGINT or SIGTERM ends it once it has answered what it has
accepted, and a second signal ends it at once.

  --model FOLDER        as for embed; the default is )"
      << embed::default_model_folder().string() << R"(
  --device NAME         as for embed; the default is cpu
  --host ADDRESS        the default is 127.0.0.1. There is no TLS and no authentication
  --port N              the default is 8080, and 0 takes any free port
  --truncate            cut a text at the model folder's max_seq_length, and do not refuse it
  --help                print this text

Limits, with their defaults:
)";
  Settings defaults;
  for (const LimitOption& option : limit_options(defaults)) {
    out << "  " << std::left << std::setw(22) << std::string(option.name) + " N" << option.meaning
        << " (" << *option.limit << ")\n";
  }
  return out.str();
}

}  // namespace serve
