#include "symbolic/case.h"

namespace lt::test::symbolic {

void random_cases(Table& table) {
  table.on(
      {}, {SAME(rand({n, 3}, f32, generator)), SAME(rand({3, n}, f16, generator)),
           SAME(rand({n, m}, f64, generator)), SAME(randn({2, n}, f32, generator)),
           SAME(randint(-5, 5, {n}, i32, generator)), SAME(randint(0, n, {5}, i64, generator)),
           SAME(randint(n, m, {n}, i64, generator)), SAME(randint(0, 10 * n, {5}, i8, generator))});
  table.on(
      {},
      {SAME({rand({n}, f32, generator), rand({3}, f32, generator), randn({n}, f32, generator)})});
  table.on_each(
      {{reals(N, 4).in(1, 3)}, {reals(2, N).in(1, 3)}, {reals(kBound - 1).in(1, 3)}},
      {SAME(multinomial(x, 2, false, generator)), SAME(multinomial(x, 3, true, generator)),
       SAME(multinomial(x, n, false, generator)), SAME(multinomial(x, n, true, generator))});
  table.on({reals(N, 3)}, {SAME({rand_like(x, {}, generator), randn_like(x, f64, generator)})});
  table.on({reals(N, 3)}, {SAME(dropout(x, 0.3, generator))});
  table.on({}, {SAME(randperm(n, {}, generator)), SAME(randperm(10 * n, i8, generator))});
}

}  // namespace lt::test::symbolic
