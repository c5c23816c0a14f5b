// lt's side of the group `training`.

#include <lt/lt.h>

#include <exception>
#include <iostream>
#include <stdexcept>

#include "conversation.h"
#include "training_step.h"

namespace {

using Step = bench::TrainingStep;
using lt::Tensor;
using Tensors = std::vector<Tensor>;

/// The losses of a step on each range of the examples.
Tensors losses(const Step& step, const lt::NamedTensors& data) {
  const std::vector<std::int64_t> ranges = data.at("ranges").to_vector<std::int64_t>();
  std::vector<float> all;
  const std::int64_t compiles = lt::metrics().compiles;
  for (std::size_t i = 0; i < ranges.size(); i += 2) {
    const auto part = [&](const char* name) {
      return data.at(name).slice(0, ranges[i], ranges[i + 1]);
    };
    all.push_back(step(part("inputs"), part("labels"))[0].item<float>());
  }
  if (lt::metrics().compiles != compiles) throw std::runtime_error("a batch has compiled again");
  return {lt::tensor(all)};
}

void contend(const bench::Row& row) {
  lt::NamedTensors data;
  for (const auto& [name, tensor] : lt::load(row.data)) data.set(name, tensor.to(row.device));
  const Tensor inputs = data.at("inputs");
  const Tensor labels = data.at("labels");
  const bool is_curve = data.contains("ranges");
  const Step step(row.name, data,
                  is_curve ? lt::Dim::between(1, inputs.size(0), "batch") : inputs.dim(0));
  const auto call = [&] { return is_curve ? losses(step, data) : step(inputs, labels); };
  bench::report_first_call(LT_VERSION, call, row);
  bench::answer_requests(call);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: lt_training THREADS (bench/compare runs this)\n";
    return 2;
  }
  lt::set_num_threads(std::stoi(argv[1]));
  bench::for_each_row(contend);
} catch (const std::exception& error) {
  std::cerr << "lt_training: " << error.what() << '\n';
  return 1;
}
