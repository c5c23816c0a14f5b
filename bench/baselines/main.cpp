// The baselines' side of bench/compare. lt only reads the input and writes the results, untimed.

#include <lt/lt.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "../conversation.h"  // With that folder on the path, its script would hide <compare>.
#include "svd.h"

namespace {

struct Baseline {
  void (*svd)(const bench::SvdBatch&, int threads);
  std::string version;
};

Baseline baseline_called(const std::string& name) {
  if (name == "lapacke") return {bench::lapacke_svd, bench::lapacke_version()};
  if (name == "eigen") return {bench::eigen_svd, bench::eigen_version()};
  throw std::runtime_error("there is no baseline " + name);
}

/// A result. A `std::vector` would spend time on zeroing it.
class Floats {
 public:
  explicit Floats(std::size_t count)
      : count_(count), data_(std::make_unique_for_overwrite<Array>(count)) {}

  float* data() const { return data_.get(); }
  lt::Tensor to_tensor(const lt::Shape& shape) const {
    return lt::from_bytes(std::as_bytes(std::span(data(), count_)), lt::f32, shape);
  }

 private:
  using Array = float[];  // NOLINT(modernize-avoid-c-arrays)
  std::size_t count_;
  std::unique_ptr<Array> data_;
};

struct Factors {
  Floats u, s, vh;
};

void contend(const Baseline& baseline, int threads, const bench::Row& row) {
  const lt::Tensor x = lt::load(row.data).at("x");
  if (x.rank() != 3 || x.size(1) != x.size(2))
    throw std::runtime_error("the input must be a batch of square matrices");
  const std::int64_t count = x.size(0);
  const int size = static_cast<int>(x.size(1));
  const lt::Span<float> elements = x.span<float>();
  const auto call = [&] {
    Factors factors{Floats(elements.size()), Floats(count * size), Floats(elements.size())};
    baseline.svd(
        {count, size, elements.data(), factors.u.data(), factors.s.data(), factors.vh.data()},
        threads);
    return factors;
  };
  const auto results = [&] {
    const auto [u, s, vh] = call();
    return std::vector{u.to_tensor(x.shape()), s.to_tensor({count, size}), vh.to_tensor(x.shape())};
  };
  bench::report_first_call(baseline.version, results, row);
  bench::answer_requests(call);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: lt_baseline NAME THREADS (bench/compare runs this)\n";
    return 2;
  }
  try {
    lt::set_num_threads(1);  // No worker of lt's may compete with the loop's.
    const Baseline baseline = baseline_called(argv[1]);
    const int threads = std::stoi(argv[2]);
    bench::for_each_row([&](const bench::Row& row) { contend(baseline, threads, row); });
  } catch (const std::exception& error) {
    std::cerr << "lt_baseline: " << error.what() << '\n';
    return 1;
  }
}
