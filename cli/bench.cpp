#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <memory>

#include "session.h"

namespace cli {
namespace {

template <class Action>
double milliseconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

/// Integers and flags are 1, which is valid as a token, a mask and a length. So is each size that
/// is open.
lt::Tensor made_up(const lt::Spec& spec) {
  lt::Shape shape = spec.shape;
  for (lt::Dim& size : shape) size = size.is_constant() ? size : 1;
  return is_floating(spec.dtype) ? lt::rand(shape, spec.dtype) : lt::ones(shape, spec.dtype);
}

}  // namespace

int bench(const Options& options) {
  std::unique_ptr<Session> loaded;
  const double opening =
      milliseconds_of([&] { loaded = std::make_unique<Session>(options.model, options); });
  const Session& session = *loaded;
  const std::vector<lt::Spec> specs = session.model().inputs();
  std::vector<lt::Tensor> inputs = load_inputs(options.inputs, specs);
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const bool is_given = inputs[i].defined();
    inputs[i] = (is_given ? inputs[i] : made_up(specs[i])).to(lt::Device(options.device));
    const bool is_guess = !is_given && !std::ranges::all_of(specs[i].shape, &lt::Dim::is_constant);
    std::cout << specs[i].name << ": " << describe(inputs[i])
              << (is_guess ? ", for want of --size for " + to_string(specs[i].shape) : "") << '\n';
  }
  lt::eval(inputs);

  const auto call = [&] { session.run(inputs); };
  const double first = milliseconds_of(call);
  std::vector<double> times;
  double total = 0;
  while (times.empty() || total < options.seconds * 1000)
    total += times.emplace_back(milliseconds_of(call));
  std::ranges::sort(times);
  std::cout << std::fixed << std::setprecision(3)
            << (session.function() != nullptr ? "Open and compile: " : "Open, to run lazily: ")
            << opening << " ms\nFirst call: " << first << " ms\nMedian of " << times.size()
            << " calls: " << times[times.size() / 2] << " ms (fastest " << times.front()
            << ", slowest " << times.back() << ")\n";
  if (options.profile) {
    const lt::Profiler profiler;
    for (std::size_t i = 0; i < std::min<std::size_t>(times.size(), 10); ++i) call();
    std::cout << '\n' << profiler.table();
  }
  return 0;
}

}  // namespace cli
