#include "workload.h"

#include <lt/lt.h>

namespace mistakes {
namespace {

float total_energy(const lt::Tensor& weight) {
  lt::Tensor state = lt::ones({16});
  float total = 0;
  for (int step = 0; step < 100; ++step) {
    state = lt::tanh(lt::linear(state, weight));
    total += lt::sum(state * state).item<float>();  // Mistake: reading in a loop.
  }
  return total;
}

void serve_requests(const lt::Tensor& weight) {
  const auto body = [&](const lt::Tensor& x) { return lt::softmax(lt::linear(x, weight), -1); };
  for (int rows = 2; rows < 42; ++rows) {
    const lt::Spec spec{lt::f32, {rows, 16}};
    const lt::Function serve = lt::compile(body, {spec});  // Mistake: a new size each time.
    serve({lt::ones(spec.shape)});
  }
}

void rank_on_device(const lt::Tensor& weight, const lt::Device& device) {
  const auto body = [&](const lt::Tensor& x) {
    const lt::Tensor scores = lt::softmax(lt::linear(x, weight), -1);
    return lt::cumsum(scores, -1);  // Mistake: the device has no scans.
  };
  const lt::Function ranks = lt::compile(body, {{lt::f32, {8, 16}}}, {.device = device});
  const lt::Tensor x = lt::ones({8, 16}).to(device);
  for (int call = 0; call < 25; ++call) ranks({x});
}

}  // namespace

void run_workload() {
  const lt::Tensor weight = lt::randn({16, 16});
  lt::eval(weight);
  total_energy(weight);
  serve_requests(weight);
  rank_on_device(weight, lt::load_driver(SAMPLE_DRIVER).at(0));
}

}  // namespace mistakes
