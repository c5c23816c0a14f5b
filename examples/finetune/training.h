#pragma once

#include <functional>

#include "classifier.h"
#include "dataset.h"

namespace finetune {

struct Schedule {
  int epochs = 3;
  int batch = 16;
  /// The encoder's peak. It rises over the first tenth of the steps, and then falls to 0.
  double learning_rate = 5e-5;
  std::uint32_t seed = 0;
};

struct Progress {
  int epoch = 0;                    ///< From 1.
  std::size_t step = 0, steps = 0;  ///< Done, of those in an epoch.
  double loss = 0;                  ///< The mean so far in this epoch.
  bool has_resumed = false;         ///< Whether this is the first step after a checkpoint was read.
};

/// Who trains, and what outlasts an interruption. None of it changes the result, but for rounding.
struct Job {
  lt::Group group{};  ///< Its ranks share each batch.
  std::filesystem::path
      checkpoint{};                  ///< If not empty, the run goes on from there and saves there.
  int checkpoint_steps = 200;        ///< It also saves after each epoch.
  bool replaces_checkpoint = false;  ///< Whether one of another run may be overwritten.
};

/// Updates the classifier's parameters in place, with AdamW, and reports after each step.
void train(const Classifier& classifier, Examples examples, const Schedule& schedule,
           const Job& job, const std::function<void(const Progress&)>& report);

/// How many it labels rightly.
std::size_t count_right(const Classifier& classifier, const Examples& examples);

}  // namespace finetune
