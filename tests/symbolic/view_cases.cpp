#include "symbolic/case.h"

namespace lt::test::symbolic {

void view_cases(Table& table) {
  table.on({reals(N, 6)},
           {SAME({view(x, {n, 2, 3}), view(x, {-1}), view(x, {6, n}), view(x, {-1, 3})}),
            SAME(view(x, {n, -1})), SAME(view(x, {4, -1})), SAME(view(x, {m, 6})),
            SAME(view(transpose(x, 0, 1), {2, 3, n})),
            SAME({reshape(x, {2 * n, 3}), reshape(transpose(x, 0, 1), {-1})}),
            SAME(reshape(x, {kBound, 6})), SAME(unflatten(x, 1, {2, -1})),
            SAME(unflatten(x, 0, {-1, 4})), SAME(unflatten(x, 0, {1, n})),
            SAME({contiguous(x), contiguous(transpose(x, 0, 1))})});
  table.on({reals(2, kBound - 1)}, {SAME(reshape(x, {n, -1})), SAME(unflatten(x, 1, {-1, n}))});
  table.on({reals(N, 2, M)},
           {SAME({flatten(x), flatten(x, 1), flatten(x, 0, 1)}), SAME(reshape(x, {m, n, 2})),
            SAME({permute(x, {2, 0, 1}), transpose(x, 0, 2)}), SAME(flatten(permute(x, {2, 0, 1}))),
            SAME({unsqueeze(x, 0), unsqueeze(x, -1)})});
  table.on({reals(N, 1, 3)},
           {SAME(squeeze(x, {1, 2})), SAME(expand(x, {2, -1, 4, 3})), SAME(expand(x, {n, n, 3})),
            SAME(expand(x, {kBound, 1, 3})), SAME(expand(x, {m, 2, 3}))});
  table.on({reals(N + 2, 1)}, {SAME(squeeze(x))});

  table.on_each({{reals(N, 3)}, {reals(kBound - 1, 2)}},
                {SAME(narrow(x, 0, 1, n - 1)), SAME(narrow(x, 0, -n, n)), SAME(narrow(x, 0, n, 0)),
                 SAME(select(x, 0, n - 1)), SAME(select(x, 0, -n)),
                 SAME({slice(x, 0, n / 2), slice(x, 0, {}, n - 2), slice(x, 0, -n)}),
                 SAME(slice(x, 0, 1, {}, n))});
  table.on(
      {reals(3, N)},
      {SAME(narrow(x, 1, 0, 1)), SAME(narrow(x, 1, -2, 2)), SAME(select(x, 0, 1)),
       SAME(select(x, 1, -1)), SAME(select(x, 1, kBound - 1)),
       SAME({slice(x, 1, 1), slice(x, 1, {}, -1), slice(x, 1, -3), slice(x, 1, 5, 2),
             slice(x, 1, -99, 99)}),
       SAME({slice(x, 1, {}, {}, 2), slice(x, 1, 1, -2, 3), slice(x, 1, {}, INT64_MAX, INT64_MAX)}),
       SAME(slice(slice(x, 1, 1, -1, 2), 1, -5, -1, 2)),
       SAME({slice(x, 1, m), slice(x, 1, -m, m, 2)}), SAME(narrow(x, 1, 0, m)), SAME(x[1][m])});

  table.on({reals(N, 5)}, {SAME(split(x, 2, 1)), SAME(chunk(x, 3, 1)), SAME(unbind(x, 1)),
                           SAME(split_with_sizes(x, {n / 2, n - n / 2})),
                           SAME(split_with_sizes(x, {1, n - 1})), SAME(split_with_sizes(x, {m, 1})),
                           SAME(tensor_split(x, 3)), SAME(tensor_split(x, {1, 5, -1})),
                           SAME(tensor_split(x, {n, 4}, 1)), SAME(chunk(x, 1))});

  table.on_each({{reals(N, N)}, {reals(N, 5)}, {reals(N, M)}},
                {SAME({diagonal(x), diagonal(x, 1), diagonal(x, -2)}),
                 SAME({diagonal(x, n - 2), diagonal(x, 1 - n)})});
  table.on({reals(4, N, 4)}, {SAME(diagonal(x, 1, 0, 2))});
  table.on({reals(N, 4)},
           {SAME(unfold(x, 1, 2, 1)), SAME(unfold(x, 0, 3, 2)), SAME(unfold(x, 0, 0, 1)),
            SAME(unfold(x, 0, n, 1)), SAME(unfold(x, 0, 1, n)), SAME(unfold(x, 0, m, 2))});
  table.on({reals(N, 4)},
           {SAME(as_strided(x, {4, n}, {1, 4})), SAME(as_strided(x, {n, 2}, {2, 1}, n)),
            SAME(as_strided(x, {3, 2}, {n, 1})), SAME(as_strided(x, {n, m}, {1, 3})),
            SAME(as_strided(x, {66}, {1})), SAME(as_strided(slice(x, 0, 1), {n}, {2}))});
  table.on_each({{reals(N)}, {reals(N, M)}}, {SAME(t(x)), SAME(t(x).add_(1))});
}

}  // namespace lt::test::symbolic
