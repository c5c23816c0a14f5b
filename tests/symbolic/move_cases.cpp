#include "symbolic/case.h"

namespace lt::test::symbolic {

void move_cases(Table& table) {
  table.on({reals(N, 3), reals(M, 3)},
           {SAME(cat({x, y, x})), SAME(cat({x, y}, 1)), SAME(stack({x, y}, 1))});
  table.on({reals(2, N), integers(2, 3)},
           {SAME(cat({y, x, y}, 1)), SAME({stack({x, x}), stack({x, -x}, -1)})});
  table.on({reals(N), reals(2, 3)}, {SAME(cat({x, y}))});
  table.on_each({{reals(N, 3)}, {reals(3, N)}},
                {SAME(clone(transpose(x, 0, 1))), SAME(repeat(x, {2, 1, 2})),
                 SAME(repeat(x, {n, 1})), SAME({flip(x, 0), flip(x, {0, 1})}),
                 SAME({roll(x, 2), roll(x, -20, 0), roll(x, {1, 5}, {0, 1})}),
                 SAME({roll(x, n), roll(x, 1 - n, 1)}),
                 SAME({tril(x), triu(x, 1), tril(x, n - 3), triu(x, -n)}), SAME(diag_embed(x)),
                 SAME(diag_embed(x, 1 - n, 0, 2))});
  table.on({reals(N, M)}, {SAME({roll(x, m, 0), flip(x, 1), tril(x, -1), triu(x)})});

  table.on_each(
      {{reals(N, 2, 4)}, {reals(1, 2, N)}, {reals(1, 2, kBound - 1)}},
      {SAME(pad(x, {n, 1}, Padding::constant, n)), SAME(pad(x, {2, -n})),
       SAME(pad(x, {1, n / 8}, Padding::reflect)), SAME(pad(x, {n, 2}, Padding::replicate)),
       SAME(pad(x, {1, n / 4}, Padding::circular))});
  table.on(
      {reals(1, N, M)},
      {SAME(pad(x, {1, 2, -1, 3})), SAME(pad(x, {0, 1, 2, 0}, Padding::reflect)),
       SAME(pad(x, {-1, 1, 2, 0}, Padding::replicate)), SAME(pad(x, {n, 0}, Padding::circular))});

  table.on_each(
      {{reals(N, 3), integers(N, 2).below(3)},
       {reals(2, N), integers(2, M).below(N)},
       {reals(N, 3), integers(M, 3).below(3)},
       {reals(2, N), integers(2, 9).in(kBound - 1, kBound)}},
      {SAME(gather(x, 1, y)), SAME(scatter(x, 1, y, n)),
       SAME(scatter(x, 1, y, y.to(f32) + arange(0, y.dim(1)))), NEAR(scatter_add(x, 1, y, y / 3))});
  table.on({reals(N, 2), integers(M, 2).below(N), reals(M, 2)},
           {SAME(gather(x, 0, y)),
            NEAR({scatter_reduce(x, 0, y, z, Reduce::sum),
                  scatter_reduce(x, 0, y, z, Reduce::prod, false)}),
            NEAR({scatter_reduce(x, 0, y, z, Reduce::mean),
                  scatter_reduce(x, 0, y, z, Reduce::mean, false)}),
            SAME({scatter_reduce(x, 0, y, z, Reduce::amax),
                  scatter_reduce(x, 0, y, z, Reduce::amin, false)})});
  table.on({reals(5), integers(N).below(5), reals(M)},
           {SAME(scatter(x, 0, y, z)), NEAR(index_add(x, 0, y, z))});
  table.on_each({{reals(N, 3), integers(M).below(N), reals(M, 3)},
                 {reals(5, N), integers(3).below(5), reals(3, N)},
                 {reals(N, 2), integers(1).in(kBound - 1, kBound), reals(1, 2)}},
                {SAME(index_select(x, 0, y)), SAME(embedding(x, y)), NEAR(index_add(x, 0, y, z))});
  table.on({reals(2, N), integers(N, 2).below(N)},
           {SAME(index_select(x, 1, flatten(y))), SAME(embedding(transpose(x, 0, 1), y))});
  table.on_each({{integers(N).below(5)}, {integers(2, N).below(N)}, {integers(3).below(N)}},
                {SAME(one_hot(x, 5)), SAME(one_hot(x, n)), SAME(one_hot(x, -1, kBound))});

  table.on_each({{reals(N, 3), integers().below(2), reals(M, 3)},
                 {reals(20, N), integers().in(4, 5), reals(N, N)}},
                {SAME(dynamic_slice(x, 0, y, 1)), SAME(dynamic_slice(x, 0, y, z.dim(0))),
                 SAME(dynamic_update_slice(x, 0, y, z))});

  table.on_each(
      {{reals(N)}, {reals(N, 3)}, {reals(N, M)}},
      {SAME({tile(x, {2}), tile(x, {2, n, 1})}), SAME({diag(x), diag(x, -1), diag(x, n - 2)})});
  table.on_each({{reals(N, 4, 2, 4)}, {reals(N, 2, 2)}, {reals(4, N, M)}},
                {SAME(pixel_shuffle(x, 2)), SAME(pixel_unshuffle(x, 2))});
  table.on({reals(1, kBound - 1, kBound - 1)},
           {SAME(pixel_shuffle(x, n)), SAME(pixel_unshuffle(x, n))});
  table.on_each({{reals(N, 3), integers(M, 2).in(-3, 3)}, {reals(2, N), integers(1, M).below(N)}},
                {SAME(take_along_dim(x, y, 1)), SAME(take_along_dim(x, y))});
  table.on_each({{reals(5, 3), integers(N, M).below(5)}, {reals(N, M), integers(2, 3).below(N)}},
                {NEAR(embedding_bag(x, y)), SAME(embedding_bag(x, y, {}, Reduce::amax)),
                 NEAR(embedding_bag(x, y, {}, Reduce::sum, y / 3))});
  table.on({reals(5, 3), integers(N).below(5)},
           {NEAR(embedding_bag(x, y, div(arange(0, m) * n, kBound, Rounding::floor)))});
}

}  // namespace lt::test::symbolic
