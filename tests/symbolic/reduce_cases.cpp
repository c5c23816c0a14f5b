#include "symbolic/case.h"

namespace lt::test::symbolic {

void reduce_cases(Table& table) {
  table.on_each({{reals(N, 3)}, {reals(3, N)}},
                {NEAR({sum(x, 1), sum(x), mean(x, 1, true), mean(x)}), NEAR({prod(x, 1), prod(x)}),
                 SAME({amax(x, 1), amin(x, 1, true)}), SAME({amax(x), amin(x)}),
                 NEAR({logsumexp(x, 1), logsumexp(x)}),
                 NEAR({var(x, 1), var(x, {}, 0), lt::std(x, 1, 2, true)}),
                 NEAR({cumsum(x, 1), cumprod(x, 1)}), NEAR({softmax(x, 1), log_softmax(x, 1)})});
  table.on({reals(N, 3)},
           {NEAR({sum(x, 0), mean(x, 0), prod(x, 0, true)}), SAME({amax(x, 0), amin(x, 0)}),
            NEAR({logsumexp(x, 0), var(x, 0), lt::std(x, 0)}), NEAR({cumsum(x, 0), cumprod(x, 0)}),
            NEAR({softmax(x, 0), log_softmax(x, 0)}), NEAR(x - mean(x, 0))});
  table.on({reals(N, 2, M)},
           {NEAR({sum(x, {0, 2}), mean(x, {0, 1}), var(x, {1, 2})}), SAME(amax(x, 2)),
            SAME(amin(x, {0, 2})), NEAR({softmax(x, 0), logsumexp(x, 2), cumsum(x, 2)})});
  table.on_each(
      {{flags(N, 3)}, {integers(3, N).below(2).as(i8)}},
      {SAME({any(x, 0), any(x, 1), any(x), all(x, 0), all(x, 1), all(x)}),
       SAME({count_nonzero(x), count_nonzero(x, 0), count_nonzero(x, 1)}),
       SAME({sum(x, 0), prod(x, 1), cumsum(x, 0), cumprod(x, 1)}), SAME({amax(x), amin(x)})});
  table.on({reals(2, N).as(f64)}, {NEAR({sum(x, 1), var(x, 1), softmax(x, 1)})});
  table.on({reals(N), reals(M)}, {NEAR(sum(x * y)), NEAR(softmax(x + y, 0))});
  // Long enough for sums in blocks.
  table.on({reals(300 * N).below(1)}, {NEAR({sum(x), mean(x), cumsum(x, 0)}), SAME(amax(x))});
  table.on({reals(3, kBound)}, {NEAR({sum(narrow(x, 1, 0, n)), softmax(narrow(x, 1, 0, n), 1),
                                      cumsum(narrow(x, 1, 0, n), 1)})});
  table.on_each({{reals(N, 3)}, {reals(3, N)}, {reals(N, M)}},
                {NEAR({logcumsumexp(x, 0), logcumsumexp(x, 1)}), NEAR(trace(x)),
                 SAME({diff(x), diff(x, 2, 0), diff(x > 0)})});
}

}  // namespace lt::test::symbolic
