// `lt serve`: the paths of the Open Inference Protocol.

#include <iostream>

#include "endpoints.h"
#include "process.h"
#include "served_model.h"

namespace cli {
namespace {

using serve::Refusal;
using serve::Reply;

/// Removes `part` from the start of the path, if whole segments there match it.
bool take(std::string_view& path, const std::string& part) {
  const bool matches = path == part || path.starts_with(part + '/');
  if (matches) path.remove_prefix(part.size());
  return matches;
}

class Endpoints {
 public:
  Endpoints(ServedModel& model, const serve::HttpCounters& http) : model_(&model), http_(&http) {}

  Reply operator()(const serve::Request& request) const {
    try {
      return route(request);
    } catch (const std::exception&) {
      return error_reply(serve::current_refusal());
    }
  }

 private:
  Reply route(const serve::Request& request) const {
    std::string_view path = request.path;
    if (path.ends_with('/')) path.remove_suffix(1);
    if (take(path, "/v2/models")) return route_to_model(request, path);
    Reply reply;
    if (path == "/v2") {
      reply = server_metadata_reply();
    } else if (path == "/v2/health/live") {
      reply.body = R"({"live":true})";
    } else if (path == "/v2/health/ready") {
      reply.body = R"({"ready":true})";
    } else if (path == "/metrics") {
      reply = serve::metrics_reply(*http_, model_->counters(),
                                   {{"serve_queued_bytes", model_->counters().waiting,
                                     "Bytes of inputs that wait for the model."}});
    } else {
      throw unknown_path(request);
    }
    serve::require_method(request, "GET");
    return reply;
  }

  Reply route_to_model(const serve::Request& request, std::string_view path) const {
    const ModelMetadata& model = model_->metadata();
    if (!take(path, '/' + model.name) ||
        (take(path, "/versions") && !take(path, std::string("/") + kModelVersion))) {
      throw Refusal(404, "model_not_found",
                    "this server has only version " + std::string(kModelVersion) +
                        " of the model " + model.name + ", and not " + request.path);
    }
    if (path == "/infer") {
      serve::require_method(request, "POST");
      return model_->answer(parse_inference(request, model));
    }
    if (!path.empty() && path != "/ready") throw unknown_path(request);
    serve::require_method(request, "GET");
    if (path.empty()) return model_metadata_reply(model);
    return {.body = R"({"name":")" + model.name + R"(","ready":true})"};
  }

  Refusal unknown_path(const serve::Request& request) const {
    const std::string model = "/v2/models/" + model_->metadata().name;
    return {404, "unknown_url",
            "the paths are " + model + "/infer, " + model + "/ready, " + model +
                ", /v2, /v2/health/live, /v2/health/ready and /metrics, and not " + request.path};
  }

  ServedModel* model_;
  const serve::HttpCounters* http_;
};

}  // namespace

int serve_model(const Options& options) {
  const serve::ServerProcess process;
  // Before the model is loaded, so that a port in use is reported without delay.
  serve::Listener listener(options.serve.host, options.serve.port);
  const std::string url = listener.url();
  ServedModel model(options);
  serve::HttpCounters counters;
  const serve::Server server(std::move(listener), {Endpoints(model, counters), error_reply},
                             options.serve.http, counters);
  std::cout << "Serving " << model.metadata().name << " at " << url << '\n' << std::flush;
  process.await_stop();
  return 0;
}

}  // namespace cli
