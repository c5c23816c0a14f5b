#pragma once

#include <filesystem>
#include <string>

#include "classifier.h"

namespace finetune {

/// Where a run is, besides its tensors.
struct Position {
  std::int64_t steps = 0;  ///< Done, in all epochs.
  double epoch_loss = 0;   ///< The sum over this epoch's steps.
};

/// The file from which an interrupted run goes on. Only rank 0 touches it, so the ranks need no
/// folder in common, and their number may change in between.
class Checkpoint {
 public:
  /// With an empty path there is none. `run` is a hash of all that decides the course of the
  /// training, and must be the same on every rank.
  Checkpoint(std::filesystem::path file, std::int64_t run, const lt::Group& group);

  /// Gives the tensors their saved elements on every rank, if there is a file. One of another run
  /// is an error, unless it `may_be_replaced`.
  Position restore(const Tensors& tensors, bool may_be_replaced) const;
  /// A process that is killed meanwhile leaves the previous file whole.
  void save(const Tensors& tensors, const Position& position) const;

 private:
  Position load(const Tensors& tensors, bool may_be_replaced) const;

  std::filesystem::path file_;
  std::int64_t run_;
  lt::Group group_;
};

}  // namespace finetune
