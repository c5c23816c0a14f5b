#include "checkpoint.h"

#include <algorithm>
#include <stdexcept>

namespace finetune {
namespace {

lt::Tensor packed(const Position& position) {
  return lt::tensor(std::vector{static_cast<double>(position.steps), position.epoch_loss});
}

Position unpacked(const lt::Tensor& tensor) {
  const std::vector<double> numbers = tensor.to_vector<double>();
  return {static_cast<std::int64_t>(numbers.at(0)), numbers.at(1)};
}

}  // namespace

Checkpoint::Checkpoint(std::filesystem::path file, std::int64_t run, const lt::Group& group)
    : file_(std::move(file)), run_(run), group_(group) {
  if ((lt::all_gather(lt::tensor(std::vector{run}), group) != run).any().item<bool>())
    throw std::runtime_error("the ranks differ in their data, their model or their options");
}

Position Checkpoint::restore(const Tensors& tensors, bool may_be_replaced) const {
  const bool has_file = group_.rank() == 0 && !file_.empty() && exists(file_);
  const Position position = unpacked(
      lt::broadcast(packed(has_file ? load(tensors, may_be_replaced) : Position()), 0, group_));
  if (position.steps == 0 || group_.size() == 1) return position;
  const Tensors received = lt::broadcast(tensors, 0, group_);
  for (std::size_t i = 0; i < tensors.size(); ++i) tensors[i].copy_(received[i]);
  return position;
}

Position Checkpoint::load(const Tensors& tensors, bool may_be_replaced) const {
  lt::NamedTensors saved;
  try {
    saved = lt::load(file_);
  } catch (const lt::Error& error) {
    if (!may_be_replaced || error.kind() != lt::ErrorKind::format) throw;
  }
  const auto run = saved.metadata().find("run");
  if (run == saved.metadata().end() || run->second != std::to_string(run_)) {
    if (may_be_replaced) return {};
    throw std::runtime_error(file_.string() +
                             " is from a run with other data or options: repeat those, name "
                             "another folder with --output, or pass --overwrite");
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) tensors[i].copy_(saved.at(std::to_string(i)));
  return unpacked(saved.at("position"));
}

void Checkpoint::save(const Tensors& tensors, const Position& position) const {
  if (group_.rank() != 0 || file_.empty()) return;
  lt::NamedTensors saved{{"position", packed(position)}};
  for (std::size_t i = 0; i < tensors.size(); ++i) saved.set(std::to_string(i), tensors[i]);
  saved.metadata()["run"] = std::to_string(run_);
  lt::save(file_, saved);
}

}  // namespace finetune
