#include "symbolic/case.h"

namespace lt::test::symbolic {

void index_cases(Table& table) {
  table.on({reals(N, 4)}, {SAME(index(x, {-1})), SAME(index(x, {n / 2, Slice{1}})),
                           SAME(index(x, {Slice{1, -1, 2}, newaxis, ellipsis})),
                           SAME(index(x, {ellipsis, Slice{{}, n}})), SAME(index(x, {x > 0})),
                           SAME(index(x, {x > 9}))});
  table.on_each({{reals(N, 3), integers(M).below(N)},
                 {reals(N, 3), integers(2).in(-2, 0)},
                 {reals(5, N), integers(N, 2).in(-5, 5)}},
                {SAME(index(x, {y})), SAME(index_put_(x, {y}, n)),
                 SAME(index_put_(x, {y}, index(x, {y}) * 2))});
  table.on({reals(N, 2, 4), integers(M).below(N), integers(N).below(4)},
           {SAME(index(x, {y, Slice{}, z})), SAME(index(x, {unsqueeze(y, 1), 1, z})),
            SAME(index(x, {ellipsis, z})), SAME(index_put_(x, {y, Slice{}, z}, 5))});
  table.on_each(
      {{reals(N, 3), flags(N)},
       {reals(N, 3), flags(M)},
       {reals(kBound, N), flags(N)},
       {reals(2, N, 3), flags(2, N)},
       {reals(N, 3), flags()}},
      {SAME(index(x, {y})), SAME(index_put_(x, {y}, 7)), SAME(index_put_(x, {y}, -index(x, {y})))});
  table.on(
      {reals(3, N), flags(N), reals(3, 1), integers(1).below(3)},
      {SAME(index(x, {Slice{}, y})), SAME(index(x, {w, y})), SAME(index_put_(x, {Slice{}, y}, z)),
       SAME(index_put_(x, {w, y}, n)), SAME(index_put_(x, {x < 0}, 0)),
       SAME(index_put_(x, {1, Slice{1, -1, 2}}, z[0])), SAME(index_put_(x, {ellipsis, n - 1}, 3))});
  // The value's size fits the number of elements chosen for some sizes only.
  table.on({reals(N), reals(M)},
           {SAME(index_put_(x, {x < 9}, y)), SAME(index_put_(x, {arange(0, n)}, y)),
            SAME(index_put_(x, {Slice{1}}, y))});
}

}  // namespace lt::test::symbolic
