#include "symbolic/case.h"

namespace lt::test::symbolic {

void write_cases(Table& table) {
  table.on_each({{reals(N, 3), reals(3)}, {reals(2, N), reals(M)}, {reals(kBound), integers(N)}},
                {SAME({add_(x, y), mul_(x, y), sub_(x, y), div_(x, 3)}), SAME(copy_(x, y)),
                 SAME(clamp_(x, y, n)), SAME(masked_fill_(x, y > 0, n))});
  table.on({integers(N, 2), integers()},
           {SAME(fill_(x, n)), SAME(fill_(x, y)), SAME(x += n), SAME(add_(y, sum(x)))});
  table.on({integers(2, N), integers(M)},
           {SAME(bitwise_and_(x, y)), SAME(bitwise_or_(x, y)), SAME(bitwise_xor_(x, n))});
  table.on_each({{reals(N, 3), integers(M).below(N), reals(M, 3)},
                 {reals(5, N), integers(2).below(5), reals(2, N)}},
                {SAME(index_copy_(x, 0, y, z)),
                 NEAR(scatter_add_(x, 0, expand(unsqueeze(y, 1), z.shape()), z))});

  table.on_each(
      {{reals(N, 4)}, {reals(4, N)}},
      {SAME(slice(x, 0, 1).add_(1)), SAME(slice(x, 0, 1, -1, 2).mul_(3)),
       SAME(slice(x, 1, -3).fill_(n)), SAME(slice(x, 1, {}, -n / 2, 3).sub_(1)),
       SAME(slice(x, 0, {}, {}, n).add_(1)), SAME(narrow(x, 0, n / 8, 1).fill_(0)),
       SAME(select(x, 0, -1).add_(1)), SAME(transpose(x, 0, 1).add_(arange(0, x.dim(0)))),
       SAME(slice(permute(x, {1, 0}), 0, 1, {}, 2).select(1, 0).add_(1)),
       SAME(view(x, {-1}).slice(0, 1, {}, 3).fill_(9)), SAME(reshape(x, {2, n, 2})[1].add_(1)),
       SAME(diagonal(x).fill_(0)), SAME(diagonal(x, n - 2).add_(1)), SAME(diagonal(x, -1).mul_(2)),
       SAME(unfold(x, 0, 2, 3).add_(1)), SAME(unfold(x, 0, 2, 1).select(-1, 1).add_(1)),
       SAME(as_strided(x, {n, 2}, {3, 1}, n / 2).add_(1)), SAME(tensor_split(x, 3)[1].add_(1)),
       SAME(tensor_split(x, {1, n / 2}, 1)[2].fill_(4))});
  table.on(
      {reals(N, 4)},
      {SAME(flatten(x).slice(0, -5).add_(1)), SAME(unflatten(x, 1, {2, 2}).select(2, 0).add_(1)),
       SAME(squeeze(unsqueeze(x, 1), 1).add_(1)), SAME(contiguous(x).add_(1)),
       SAME(split(x, 3, 1)[1].add_(1)), SAME(chunk(x, 2, 1)[0].copy_(chunk(x, 2, 1)[1])),
       SAME(unbind(x, 1)[2].fill_(n)), SAME(split_with_sizes(x, {n / 2, n - n / 2})[1].mul_(2)),
       SAME(index(x, {Slice{1}, newaxis, -1}).add_(1)),
       SAME(index_put_(slice(x, 0, 1, {}, 2), {slice(x, 0, 1, {}, 2) > 0}, 0)),
       SAME(index_copy_(transpose(x, 0, 1), 0, arange(1, 3), ones({2, n})))});

  // Whether these views overlap themselves, which forbids the write, depends on the size.
  table.on({reals(1, 3)},
           {SAME(expand(x, {n, 3}).add_(1)), SAME(expand(x, {n, 3}).select(0, -1).add_(1))});
  table.on({reals(N)}, {SAME(expand(x, {1, n}).add_(1)), SAME(expand(x, {2, n}).add_(1)),
                        SAME(expand(x, {m}).add_(1)), SAME(unfold(x, 0, kBound - 1, 1).add_(1))});
  table.on(
      {reals(60)},
      {SAME(unfold(x, 0, n, kBound - 1).add_(1)), SAME(unfold(x, 0, 2, n).add_(1)),
       SAME(as_strided(x, {2, 3}, {n, 1}).add_(1)), SAME(as_strided(x, {n, 2}, {2, 3}).add_(1)),
       SAME(as_strided(x, {n, 2}, {1, kBound - 1}).add_(1))});

  // A source is read before the write, and a result from before it stays as it was.
  table.on({reals(N, N)},
           {SAME(x.add_(transpose(x, 0, 1))), SAME(slice(x, 0, 1).copy_(slice(x, 0, {}, -1))),
            SAME(x.copy_(flip(x, 1))), SAME(x.sub_(diagonal(x))),
            SAME({x * 2, slice(x, 1, 1).fill_(0), x * 2, diagonal(x).add_(1)})});
  table.on({reals(2, 20, 3), reals(2, M, 3)},
           {SAME(narrow(x, 1, n, m).copy_(y)),
            SAME({select(x, 1, n).fill_(m), slice(x, 1, {}, n + 1) * 2})});
}

}  // namespace lt::test::symbolic
