#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "batcher.h"
#include "counters.h"
#include "encoder.h"
#include "http/reply.h"
#include "settings.h"

namespace serve {

/// The endpoints. It knows nothing of sockets.
class Service {
 public:
  /// Loads and compiles the model, and throws as `embed::Encoder` does.
  Service(const Settings& settings, Counters& counters);

  /// May be called from any number of threads. A failure is a reply too.
  Reply answer(const Request& request);

  /// The name of the model's folder.
  const std::string& model() const { return model_; }

 private:
  Reply route(const Request& request);
  Reply embeddings(std::string_view body);
  std::vector<embed::TokenIds> tokenize(const std::vector<std::string>& texts) const;

  Settings settings_;
  Counters& counters_;
  std::string model_;
  embed::Encoder encoder_;
  Batcher batcher_;
};

}  // namespace serve
