#include "settings.h"

#include "common/command_line.h"
#include "options.h"

namespace serve {
namespace {

constexpr const char* description =
    R"(Serves sentence embeddings over HTTP, as OpenAI's API does: POST /v1/embeddings, and GET
/v1/models, /health and /metrics. SIGINT or SIGTERM ends it once it has answered what it has
accepted, and a second signal ends it at once.)";

common::CommandLine command_line(Settings& settings) {
  common::CommandLine line("serve [OPTION...]", description, settings.help);
  line.text("--model FOLDER", settings.model, "a folder",
            "as for embed; the default is " + embed::default_model_folder().string());
  line.text("--device NAME", settings.device, "a name", "as for embed; the default is cpu");
  line.text("--host ADDRESS", settings.host, "an address",
            "the default is 127.0.0.1. There is no TLS and no authentication");
  line.number("--port N", settings.port, "0 takes any free port", 0, 65'535);
  line.flag("--truncate", "cut a text at the model folder's max_seq_length, and do not refuse it",
            [&] { settings.truncate = true; });

  HttpLimits& http = settings.http;
  Limits& limits = settings.limits;
  line.number("--max-connections N", http.connections, "connections open at once", 1, 10'000);
  line.number("--max-body-bytes N", http.body_bytes, "a request's body, once decompressed", 1,
              1 << 30);
  line.number("--max-inputs N", limits.inputs, "texts in a request", 1, 10'000);
  line.number("--max-text-bytes N", limits.text_bytes, "one text", 1, 1 << 30);
  line.number("--max-queue-tokens N", limits.queue_tokens, "tokens that wait for the model", 1,
              1 << 30);
  line.number("--max-batch-tokens N", limits.batch_tokens, "tokens in a batch, with its padding", 1,
              1 << 30);
  line.number("--timeout N", http.timeout_seconds,
              "seconds to stay idle, send a request or read an answer", 1, 86'400);
  return line;
}

}  // namespace

Settings parse_settings(std::span<const std::string> arguments) {
  Settings settings;
  settings.model = embed::default_model_folder();
  command_line(settings).parse(arguments);
  return settings;
}

std::string usage() {
  Settings defaults;
  return command_line(defaults).usage();
}

}  // namespace serve
