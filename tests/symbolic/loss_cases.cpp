#include "symbolic/case.h"

namespace lt::test::symbolic {

void loss_cases(Table& table) {
  table.on_each(
      {{reals(N, 3), reals(M, 3).below(1), reals(3)},
       {reals(2, N), reals(2, N).below(1), reals(M)}},
      {NEAR({mse_loss(x, y), l1_loss(x, y, Reduction::sum)}),
       SAME(huber_loss(x, y, Reduction::none, 0.5)), NEAR(binary_cross_entropy_with_logits(x, y)),
       SAME(binary_cross_entropy_with_logits(x, y, z, Reduction::none, z)),
       NEAR(cross_entropy(x, y, z, -100, Reduction::mean, 0.1))});
  table.on_each({{reals(N, 3), integers(M).below(3), reals(3).in(1, 2)},
                 {reals(4, N), integers(4).below(N), reals(M).in(1, 2)},
                 {reals(N, 3, M), integers(N, M).below(3), reals(3).in(1, 2)},
                 {reals(N), integers().below(N), reals(N).in(1, 2)}},
                {NEAR(nll_loss(x, y)), SAME(nll_loss(x, y, z, n, Reduction::none)),
                 NEAR(cross_entropy(x, y)), NEAR(cross_entropy(x, y, z, 1, Reduction::sum, 0.1))});
}

}  // namespace lt::test::symbolic
