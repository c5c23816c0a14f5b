#include "symbolic/case.h"

namespace lt::test::symbolic {

void sort_cases(Table& table) {
  table.on_each({{reals(N, 3)}, {reals(3, N)}, {integers(N, M).below(4)}},
                {SAME({argmax(x, 1), argmin(x, 1, true)}), SAME({argmax(x), argmin(x)}),
                 SAME(max(x, 0)), SAME(min(x, 1, true)), SAME(sort(x)), SAME(argsort(x, 0, true)),
                 SAME(topk(x, 2)), SAME(topk(x, n, 0, false))});
  table.on({reals(2, N)}, {SAME(topk(x, 0)), SAME(topk(x, min(n, 5))), SAME(topk(x, m)),
                           SAME(sort(log(x), -1, true)), SAME(max(log(x), 1))});
  table.on({reals(2, kBound - 1)}, {SAME(topk(x, n))});
  table.on_each({{reals(N), reals(M)},
                 {reals(N, 5), reals(N, 2)},
                 {reals(N, 5), reals(M, 2)},
                 {integers(2, N), integers(2, 3)}},
                {SAME({searchsorted(sort(x).values, y), searchsorted(sort(x).values, y, true)})});
  table.on({integers(N).below(20)}, {SAME(searchsorted(sort(x).values, n))});
  table.on({reals(3, kBound)}, {SAME(sort(narrow(x, 1, 0, n))), SAME(argmax(narrow(x, 1, 0, n)))});
  table.on({integers(100 * N)}, {SAME(sort(x)), SAME(topk(x, n))});
  table.on_each({{reals(N, 3)}, {reals(3, N)}, {integers(N, M).below(4)}},
                {SAME(kthvalue(x, 2)), SAME(kthvalue(x, n, 0, true)), SAME(median(x, 1)),
                 SAME(cummax(x, 1)), SAME(cummin(x, 0))});
  table.on({reals(2, N)}, {SAME(median(log(x), 1)), SAME(cummax(log(x), 1))});
  table.on_each({{integers(N, 2), integers(M)}, {integers(5), integers(2, N)}},
                {SAME(isin(x, y)), SAME(isin(log(x), log(y)))});
}

}  // namespace lt::test::symbolic
