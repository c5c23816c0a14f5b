#pragma once

#include <atomic>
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

  /// Waits for the model. Any number of threads may call it. Throws `serve::Refusal`.
  serve::Reply answer(Inference request);

 private:
  /// With the count of their bytes in `unanswered_bytes_`, for as long as they live.
  using Results = std::shared_ptr<const Arrays>;
  using Queue = serve::Queue<Inference, Results>;

  Queue::Filler begin_batch() const;
  std::vector<Results> run_batch(std::span<const Inference* const> requests);
  std::vector<lt::Tensor> run(const Arrays& inputs) const;
  Results counted(Arrays results);

  ServeOptions options_;
  Session session_;
  ModelMetadata metadata_;
  serve::QueueCounters counters_;
  std::atomic<std::size_t> unanswered_bytes_ = 0;
  Queue queue_;
};

}  // namespace cli
