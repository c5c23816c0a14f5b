#include "service.h"

#include <lt/device.h>

#include <cstddef>
#include <exception>
#include <filesystem>
#include <span>
#include <utility>

#include "endpoints.h"
#include "openai.h"

namespace serve {
namespace {

std::string folder_name(const std::filesystem::path& folder) {
  return (std::filesystem::absolute(folder) / "").lexically_normal().parent_path().filename();
}

}  // namespace

Service::Service(const Settings& settings, Counters& counters)
    : settings_(settings),
      counters_(counters),
      model_(folder_name(settings.model)),
      encoder_(settings.model, lt::Device(settings.device)),
      batcher_([this](std::span<const embed::TokenIds> batch) { return encoder_.run(batch); },
               settings.limits, counters) {
  // The first call packs the weights, which no client should wait for.
  encoder_.encode({""});
}

Reply Service::answer(const Request& request) {
  try {
    return route(request);
  } catch (const std::exception&) {
    return error_reply(current_refusal());
  }
}

Reply Service::route(const Request& request) {
  const std::string& path = request.path;
  if (path == "/v1/embeddings") {
    require_method(request, "POST");
    return embeddings(request.body);
  }

  Reply reply;
  if (path == "/v1/models") {
    reply = models_reply(model_);
  } else if (path == "/health") {
    reply.body = "{\"status\":\"ok\"}\n";
  } else if (path == "/metrics") {
    reply = metrics_reply(
        counters_.http, counters_.queue,
        {{"serve_queued_tokens", counters_.queue.waiting, "Tokens that wait for the model."},
         {"serve_texts_total", counters_.texts, "Texts embedded."},
         {"serve_tokens_total", counters_.tokens, "Tokens in those texts."},
         {"serve_padding_tokens_total", counters_.padding_tokens,
          "Tokens added to fill batches."}});
  } else {
    throw Refusal(
        404, "unknown_url",
        "the paths are /v1/embeddings, /v1/models, /health and /metrics, and not " + path);
  }
  require_method(request, "GET");
  return reply;
}

Reply Service::embeddings(std::string_view body) {
  const EmbeddingRequest request = parse_request(body, settings_.limits);
  // Vectors of another model than the client expects would spoil its index without a sign.
  if (request.model && *request.model != model_ && !request.model->ends_with('/' + model_)) {
    throw Refusal(404, "model_not_found",
                  "this server has " + model_ + ", and not " + *request.model, "model");
  }
  if (request.dimensions && *request.dimensions != encoder_.width()) {
    throw Refusal(400, "invalid_value",
                  "dimensions must be " + std::to_string(encoder_.width()) + " for this model",
                  "dimensions");
  }

  std::vector<embed::TokenIds> texts = tokenize(request.texts);
  std::size_t tokens = 0;
  for (const embed::TokenIds& text : texts) tokens += text.size();
  return embeddings_reply(batcher_.submit(std::move(texts)).get(), request.encoding, model_,
                          tokens);
}

/// On the request's own thread, so that a bad text is refused before it has any neighbours.
std::vector<embed::TokenIds> Service::tokenize(const std::vector<std::string>& texts) const {
  std::vector<embed::TokenIds> all;
  for (const std::string& text : texts) {
    const std::string name = "input[" + std::to_string(all.size()) + "]";
    embed::TokenIds ids = encoder_.tokenizer().encode(text, name);
    if (ids.size() > encoder_.max_tokens() && !settings_.truncate) {
      throw Refusal(400, "context_length_exceeded",
                    name + " has " + std::to_string(ids.size()) + " tokens, but the model reads " +
                        std::to_string(encoder_.max_tokens()) +
                        "; split it, or start the server with --truncate",
                    "input");
    }
    all.push_back(encoder_.truncated(std::move(ids)));
    all.back().shrink_to_fit();  // The queue counts only what is left.
  }
  return all;
}

}  // namespace serve
