// One rank of bench/scaling. Rank 0 prints what they have measured, as JSON.

#include <cmath>
#include <exception>
#include <functional>
#include <iostream>
#include <map>

#include "timings.h"
#include "training_step.h"

namespace {

class Trial {
 public:
  Trial(const std::string& file, const lt::Group& group, bool shares_batch)
      : data_(lt::load(file)),
        group_(group),
        shares_batch_(shares_batch),
        step_("train_encoder", data_, lt::Dim::between(1, data_.at("inputs").size(0)), group) {}

  const bench::TrainingStep& step() const { return step_; }

  /// Takes a step on the first `rows` examples, or on this rank's shard of them.
  double loss(std::int64_t rows) const {
    const auto own = [&](const char* name) {
      if (!shares_batch_) return data_.at(name).slice(0, 0, rows);
      return data_.at(name).slice(0, rows * group_.rank() / group_.size(),
                                  rows * (group_.rank() + 1) / group_.size());
    };
    return step_(own("inputs"), own("labels"))[0].item<double>();
  }

 private:
  lt::NamedTensors data_;
  lt::Group group_;
  bool shares_batch_;
  bench::TrainingStep step_;
};

void measure(const std::string& file, int rounds) {
  constexpr std::int64_t batch = 8;
  const lt::Group world = lt::Group::world();
  lt::set_num_threads(1);
  // Otherwise a way would pay for the different sizes of the one before it.
  lt::set_pool_limit(std::int64_t{2} << 30);
  const Trial alone(file, lt::Group(), /*shares_batch=*/false);
  const Trial shared(file, world, /*shares_batch=*/true);
  const Trial each(file, world, /*shares_batch=*/false);
  double difference = 0;
  for (const std::int64_t rows : {7, 5, 8, 5}) {
    const double own = std::abs((shared.loss(rows) / alone.loss(rows)) - 1);
    if (std::isnan(own)) throw std::runtime_error("a loss is NaN");
    difference = std::max(difference, own);
  }

  const std::map<std::string, std::function<void()>> ways = {
      {"one",
       [&] {
         if (world.rank() == 0) alone.loss(batch);
       }},
      {"apart", [&] { alone.loss(batch); }},
      {"batch_each", [&] { each.loss(batch); }},
      {"batch_shared", [&] { shared.loss(batch); }},
      {"all_reduce", [&] { lt::all_reduce(alone.step().parameters(), world); }}};
  std::map<std::string, std::string> times;
  for (int round = -1; round < rounds; ++round) {
    for (const auto& way : ways) {
      const double seconds = bench::seconds_of([&] {
        way.second();
        lt::barrier(world);
      });
      if (round >= 0) times[way.first] += (round > 0 ? ", " : "") + std::to_string(seconds);
    }
  }
  if (world.rank() != 0) return;
  std::cout << R"({"loss_difference": )" << difference;
  for (const auto& [name, list] : times) std::cout << ", \"" << name << "\": [" << list << ']';
  std::cout << "}\n";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: lt_ranks DATA ROUNDS (bench/scaling runs this)\n";
    return 2;
  }
  measure(argv[1], std::stoi(argv[2]));
} catch (const std::exception& error) {
  std::cerr << "lt_ranks: " << error.what() << '\n';
  return 1;
}
