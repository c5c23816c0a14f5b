#include "symbolic/case.h"

namespace lt::test::symbolic {

void dynamic_cases(Table& table) {
  table.on_each({{flags(N)}, {integers(3, N).below(3)}, {flags(N, M)}},
                {SAME(nonzero(x)), SAME(nonzero_static(x, 5)), SAME(nonzero_static(x, n, n))});
  table.on_each({{reals(N, 3), flags(N, 3)},
                 {reals(N, 3), flags(3)},
                 {reals(3), flags(N, 1)},
                 {reals(N), flags(M)}},
                {SAME(masked_select(x, y))});
  table.on_each(
      {{integers(N).below(4)}, {integers(N, 3).below(3).as(i8)}, {integers(2, N).as(f32)}},
      {SAME(unique(x)), SAME(unique_consecutive(x))});
  table.on({reals(N)}, {SAME(unique(log(trunc(x))))});

  table.on_each({{reals(N, 2).below(2), reals(N, 2).in(2, 4), reals(N)},
                 {reals(N, 2).below(2), reals(N, 2).in(2, 4), reals(M)}},
                {SAME(nms(cat({x, y}, 1), z, 0.4))});

  table.on({integers(N).below(6), reals(N)},
           {SAME(bincount(x, {}, 0, 6)), NEAR(bincount(x, y, 8, 8)),
            SAME(bincount(x, {}, n, kBound)), SAME(bincount(x - 1, {}, 0, 6))});
  table.on({integers(N).below(N), reals(M)},
           {SAME(bincount(x, {}, 0, n)), NEAR(bincount(x, y, 0, kBound))});

  table.on({reals(N, 3)}, {SAME(repeat_interleave(x, 2)), SAME(repeat_interleave(x, 2, 0)),
                           SAME(repeat_interleave(x, n, 1)), SAME(repeat_interleave(x, m, 0)),
                           SAME({size_tensor(x, 0), size_tensor(x, -1)})});
  table.on_each({{reals(N, 3), integers(N).below(4)},
                 {reals(N, 3), integers(M).below(4)},
                 {reals(N), integers(1).in(2, 4)}},
                {SAME(repeat_interleave(x, y, 0, 3 * kBound))});
  table.on({reals(N, 3), integers(3).below(4)}, {SAME(repeat_interleave(x, y, 1, 9))});
  table.on({reals(2, N), integers(2 * N).below(4)}, {SAME(repeat_interleave(x, y, {}, 6 * n))});

  // A size from data, on top of one that is symbolic already, goes on into other operators.
  table.on({reals(N, 3), flags(N)},
           {SAME(size_tensor(nonzero(y), 0)), NEAR(mean(masked_select(x, x > 0))),
            SAME(amax(masked_select(x, x > 0))), SAME(index_select(x, 0, nonzero(y).select(1, 0))),
            SAME(cat({masked_select(x, x > 0), masked_select(x, x < -1)})),
            SAME(unique(masked_select(trunc(x), x > -1))),
            SAME(narrow(x, 0, 0, Dim::from(sum(y), kBound)))});
  table.on({integers(300 * N)}, {SAME(nonzero(x)), SAME(unique(x))});
}

}  // namespace lt::test::symbolic
