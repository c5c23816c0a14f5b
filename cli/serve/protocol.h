#pragma once

// The messages of the Open Inference Protocol, which KServe calls V2, with Triton's extension for
// binary tensors. With that, a body is JSON and then the tensors' bytes, and a header says where
// the JSON ends.

#include <lt/compile.h>

#include <optional>
#include <string>
#include <vector>

#include "array.h"
#include "http/refusal.h"
#include "http/reply.h"
#include "http/request.h"

namespace cli {

/// What clients see of the model.
struct ModelMetadata {
  std::string name;
  std::vector<lt::Spec> inputs;
  std::vector<lt::Spec> results;  ///< One without a name repeats another, and is not shown.
};

/// The only version that a served model has.
inline constexpr const char* kModelVersion = "1";

struct Inference {
  struct Output {
    std::size_t result;
    bool is_binary;
  };

  std::optional<std::string> id;
  Arrays inputs;  ///< They have the model's types, ranks and fixed sizes.
  std::vector<Output> outputs;
};

/// Throws `serve::Refusal`.
Inference parse_inference(const serve::Request& request, const ModelMetadata& model);

serve::Reply inference_reply(const Inference& asked, const Arrays& results,
                             const ModelMetadata& model);
serve::Reply server_metadata_reply();
serve::Reply model_metadata_reply(const ModelMetadata& model);
serve::Reply error_reply(const serve::Refusal& refusal);

}  // namespace cli
