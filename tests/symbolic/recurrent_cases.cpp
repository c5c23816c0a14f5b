#include "symbolic/case.h"

namespace lt::test::symbolic {
namespace {

/// The parameters of `count` layers or directions, each with biases, made from two weights.
std::vector<Tensor> parameters(const Tensor& input, const Tensor& state, int count) {
  std::vector<Tensor> all;
  for (int i = 1; i <= count; ++i)
    all.insert(all.end(), {input / i, state / i, state.sum(1) / 4, input.mean(1)});
  return all;
}

}  // namespace

void recurrent_cases(Table& table) {
  // Steps and batch, then features and width.
  table.on_each({{reals(N, M, 3), reals(1, M, 2), reals(8, 3), reals(8, 2)},
                 {reals(2, N, 3), reals(1, M, 2), reals(8, 3), reals(8, 2)},
                 {reals(3, 2, N), reals(1, 2, M), reals(4 * M, N), reals(4 * M, M)}},
                {NEAR(lstm(x, {y, -y}, {z, w}, false, 1))});
  table.on_each({{reals(N, M, 3), reals(1, M, 2), reals(6, 3), reals(6, 2)},
                 {reals(3, 2, N), reals(1, 2, M), reals(3 * M, N), reals(3 * M, M)}},
                {NEAR(gru(x, y, {z, w}, false, 1))});
  // Two layers, and two directions with the batch first.
  table.on({reals(N, 3, 2), reals(2, 3, 2), reals(8, 2), reals(8, 2)},
           {NEAR(lstm(x, {y, -y}, parameters(z, w, 2), true, 2))});
  table.on({reals(M, N, 3), reals(2, M, 2), reals(6, 3), reals(6, 2)},
           {NEAR(gru(x, y, parameters(z, w, 2), true, 1, true, true))});
}

}  // namespace lt::test::symbolic
