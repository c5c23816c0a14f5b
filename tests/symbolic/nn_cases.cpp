#include <cmath>

#include "symbolic/case.h"

namespace lt::test::symbolic {

void nn_cases(Table& table) {
  // A product's order of summation depends on its inner size and type alone.
  table.on_each({{reals(N, 5), reals(5, 3)},
                 {reals(3, N), reals(N, 5)},
                 {reals(3, 5), reals(5, N)},
                 {reals(N, N), reals(N, N)},
                 {reals(3, N), reals(M, 2)},
                 {reals(N, 4), reals(4, M)},
                 {reals(N), reals(N)},
                 {reals(N, 4), reals(4)},
                 {reals(N), reals(2, N, 3)},
                 {reals(2, N), reals(kBound, 3)},
                 {reals(N, 2, 3), reals(3, 4)},
                 {reals(N, 2, 3), reals(M, 3, 2)},
                 {reals(N, 1, 2, 3), reals(2, 3, 2)},
                 {reals(3, N).as(f64), reals(N, N).as(f64)},
                 {reals(N, N).as(bf16), reals(N, 3).as(bf16)},
                 {integers(N, N), integers(N, 3)}},
                {SAME(matmul(x, y))});
  table.on({reals(N, 4), reals(M, 4)},
           {SAME(matmul(x, transpose(y, 0, 1))), SAME(matmul(transpose(x, 0, 1), x))});
  table.on({reals(N), reals(M)}, {SAME(outer(x, y)), SAME(dot(x, y))});
  table.on_each({{reals(N, 2, 3), reals(M, 3, 2)}, {reals(2, N, M), reals(2, M, 3)}},
                {SAME(bmm(x, y))});
  table.on({integers(N, M).as(i8), integers(M, 3).as(i8)}, {SAME(int_mm(x, y))});
  table.on({reals(N, 40), reals(3, 40)}, {SAME(linear(x, quantize(y, {.bits = 4})))});
  table.on({integers(N).below(3), reals(3, 40)}, {SAME(embedding(quantize(y), x))});
  table.on(
      {reals(2, 4, N, 4), reals(2, 2, M, 4).as(f16), integers(2).below(M + 1)},
      {NEAR(attention(x, y, y, {.causal = Causal::bottom_right, .key_lengths = z, .window = 3}))});
  table.on({reals(N, 3), reals(M, 3)}, {SAME(cross(x, y))});
  table.on_each(
      {{reals(N, 3), reals(M, 3)}, {reals(2, N), reals(2, M)}, {reals(N, 2, 3), reals(1, 3)}},
      {NEAR({cdist(x, y), cdist(x, y, 1)}), SAME(cdist(x, y, INFINITY)),
       NEAR(cosine_similarity(x, y))});
  table.on_each({{reals(2, N, 5), reals(3, 5), reals(3)},
                 {reals(3, N), reals(4, N), reals(4)},
                 {reals(3, 5), reals(N, 5), reals(M)}},
                {SAME(relu(linear(x, y, z)))});
  table.on_each({{reals(N, 2, 3), reals(N, 3, 2)},
                 {reals(2, N, N), reals(2, N, 3)},
                 {reals(2, 3, N), reals(2, M, 3)}},
                {NEAR(einsum({x, y}, "bij,bjk->bik")), NEAR(einsum({x, y}, "...ij,...jk->k"))});
  table.on_each({{reals(N, N)}, {reals(N, M)}}, {NEAR({einsum({x}, "ii"), einsum({x}, "ii->i")}),
                                                 NEAR(einsum({x, x, x}, "ij,kj,kl->li"))});

  table.on_each({{reals(N, 6), reals(6), reals(6)},
                 {reals(3, N), reals(N), reals(N)},
                 {reals(3, N), reals(M), reals(M)},
                 {reals(2, N, 3), reals(N, 3), reals(N, 3)}},
                {NEAR(layer_norm(x, y.shape(), y, z)), NEAR(rms_norm(x, y.shape(), y))});
  table.on_each({{reals(N, 4, 3), reals(4), reals(4).in(1, 2)},
                 {reals(2, 4, N), reals(4), reals(4).in(1, 2)},
                 {reals(2, 2 * N, 3), reals(2 * N), reals(2 * N).in(1, 2)}},
                {NEAR(group_norm(x, 2, y, z)), NEAR(group_norm(x, n)), NEAR(instance_norm(x, y, z)),
                 SAME(batch_norm(x, y, z, z, y)),
                 NEAR({normalize(x), normalize(x, 1, -1), normalize(x, 3, 0)})});
  table.on({reals(2, N)}, {NEAR(normalize(x, INFINITY))});
  table.on({reals(N, 4, 2), reals(4)}, {NEAR(batch_norm_training(x, y.clone(), y.clone(), y, y))});

  table.on_each({{reals(N, 2, 3, 4), reals(N, 2, 5, 4), reals(N, 2, 5, 4)},
                 {reals(2, N, 4), reals(2, N, 4), reals(2, N, 3)},
                 {reals(1, N, 4), reals(1, M, 4), reals(1, M, 4)},
                 {reals(2, 3, N), reals(2, 5, N), reals(2, 5, 4)},
                 {reals(2, 3, 4), reals(2, 5, 4), reals(2, 5, N)},
                 {reals(N, 2, 4), reals(M, 3, 4), reals(M, 3, 4)},
                 {reals(1, 2, 4), reals(1, N, 4), reals(1, M, 4)}},
                {NEAR(scaled_dot_product_attention(x, y, z)),
                 NEAR(scaled_dot_product_attention(x, y, z, {}, true, 0.5)),
                 NEAR(causal_attention(x, y, z, Causal::bottom_right))});
  table.on_each({{reals(2, N, 4), reals(2, N, 4), flags(N, N)},
                 {reals(2, 3, 4), reals(2, N, 4), reals(1, M)},
                 {reals(N, 2, 3, 4), reals(N, 2, 5, 4), flags(N, 1, 1, 5)}},
                {NEAR(scaled_dot_product_attention(x, y, y, z))});
  table.on_each({{reals(4, N, 4), reals(2, N, 4)},
                 {reals(2 * N, 3, 4), reals(N, 3, 4)},
                 {reals(N, 3, 4), reals(2, 3, 4)}},
                {NEAR(scaled_dot_product_attention(x, y, y, {}, false, {}, true))});

  // Several tiles, and operands that are the used part of a cache.
  table.on_each({{reals(7, 40 * N), reals(40 * N, 5)}, {reals(10 * N, 6), reals(6, 5 * N)}},
                {SAME(matmul(x, y))});
  table.on({reals(1, 3 * N, 4), reals(1, 40 * N, 4)},
           {NEAR(scaled_dot_product_attention(x, y, y, {}, true))});
  table.on({reals(2, 1, 4), reals(2, kBound, 4)},
           {NEAR(scaled_dot_product_attention(x, narrow(y, 1, 0, n), narrow(y, 1, 0, n))),
            SAME(matmul(x, narrow(y, 1, 0, n).transpose(1, 2)))});
}

}  // namespace lt::test::symbolic
