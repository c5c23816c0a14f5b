#include "service.h"

#include <lt/device.h>
#include <lt/error.h>
#include <lt/report.h>

#include <cstddef>
#include <exception>
#include <filesystem>
#include <new>
#include <span>
#include <utility>

#include "http/refusal.h"
#include "openai.h"

namespace serve {
namespace {

std::string folder_name(const std::filesystem::path& folder) {
  return (std::filesystem::absolute(folder) / "").lexically_normal().parent_path().filename();
}

Reply only(const std::string& method) {
  Reply reply = error_reply({405, "method_not_allowed", "this path takes only " + method});
  reply.headers.emplace_back("Allow", method);
  return reply;
}

Reply failure(const std::exception& error, bool out_of_memory) {
  return error_reply(out_of_memory ? Refusal(503, "out_of_memory", error.what())
                                   : Refusal(500, "internal_error", error.what()));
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

Reply Service::answer(std::string_view method, std::string_view path, std::string_view body) {
  try {
    return route(method, path, body);
  } catch (const Refusal& refusal) {
    return error_reply(refusal);
  } catch (const lt::Error& error) {
    return failure(error, error.kind() == lt::ErrorKind::memory);
  } catch (const std::bad_alloc& error) {
    return failure(error, /*out_of_memory=*/true);
  } catch (const std::exception& error) {
    return failure(error, /*out_of_memory=*/false);
  }
}

Reply Service::route(std::string_view method, std::string_view path, std::string_view body) {
  if (path == "/v1/embeddings") return method == "POST" ? embeddings(body) : only("POST");

  Reply reply;
  if (path == "/v1/models") {
    reply = models_reply(model_);
  } else if (path == "/health") {
    reply.body = "{\"status\":\"ok\"}\n";
  } else if (path == "/metrics") {
    reply.body = lt::to_prometheus(lt::report()) + to_prometheus(counters_);
    reply.content_type = "text/plain; version=0.0.4; charset=utf-8";
  } else {
    throw Refusal(404, "unknown_url",
                  "the paths are /v1/embeddings, /v1/models, /health and /metrics, and not " +
                      std::string(path));
  }
  return method == "GET" || method == "HEAD" ? reply : only("GET, HEAD");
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
