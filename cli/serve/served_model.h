#pragma once

#include <span>

#include "array.h"
#include "protocol.h"
#include "queue.h"
#include "session.h"

namespace cli {

/// A compiled model behind its queue.
class ServedModel {
 public:
  /// Throws if the options ask for batches, and the model's shapes rule them out.
  explicit ServedModel(const Options& options);

  const ModelMetadata& metadata() const { return metadata_; }
  /// Its sizes are bytes of inputs.
  const serve::QueueCounters& counters() const { return counters_; }

  /// Waits for the results. Any number of threads may call it. Throws `serve::Refusal`.
  Arrays infer(Arrays inputs);

 private:
  using Queue = serve::Queue<Arrays, Arrays>;

  Queue::Filler begin_batch() const;
  std::vector<Arrays> run_batch(std::span<const Arrays* const> requests) const;
  Arrays run(const Arrays& inputs) const;

  ServeOptions options_;
  Session session_;
  ModelMetadata metadata_;
  serve::QueueCounters counters_;
  Queue queue_;
};

}  // namespace cli
