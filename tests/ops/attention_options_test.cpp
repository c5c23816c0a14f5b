#include <cmath>

#include "support/instruction_sets.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using Tensors = std::vector<Tensor>;

/// Cuts each example to its lengths, and spells the rest out as a mask.
Tensor one_by_one(const Tensors& in, const AttentionOptions& options) {
  const Tensor result = zeros_like(in[0]);
  for (std::int64_t b = 0; b < in[0].size(0); ++b) {
    const auto queries = options.query_lengths.value_or(Tensor())[b].item<std::int64_t>();
    const auto keys = options.key_lengths.value_or(Tensor())[b].item<std::int64_t>();
    const std::int64_t lead = options.causal == Causal::bottom_right ? keys - queries : 0;
    const Tensor behind = arange(queries).unsqueeze(1) + lead - arange(keys);
    Tensor sees = ones({queries, keys}, boolean);
    if (options.causal) sees = (behind >= 0) & (behind < options.window.value_or(INT64_MAX));
    if (options.mask) sees = sees & options.mask->narrow(0, 0, queries).narrow(1, 0, keys);
    result[b]
        .narrow(1, 0, queries)
        .copy_(scaled_dot_product_attention(in[0][b].narrow(1, 0, queries),
                                            in[1][b].narrow(1, 0, keys).to(f32),
                                            in[2][b].narrow(1, 0, keys).to(f32), sees,
                                            /*is_causal=*/false, {}, /*enable_gqa=*/true));
  }
  return result;
}

TEST(AttentionOptions, AreWhatMasksAndCutsWouldGive) {
  Random random(1);
  for (int round = 0; round < 24; ++round) {
    const std::int64_t queries = std::array{1, 3, 20, 150}[round % 4];
    const std::int64_t keys = between(random, 1, queries == 1 ? 1500 : 330);
    const DType stored = std::array{f32, f16, bf16}[round % 3];
    const Tensors in = {random_tensor(random, {3, 4, queries, 44}),
                        random_tensor(random, {3, 2, keys, 44}, stored),
                        random_tensor(random, {3, 2, keys, 44}, stored)};
    const std::int64_t short_keys = between(random, 0, keys);
    const std::int64_t short_queries = between(random, 0, queries);
    in[0][2].slice(1, short_queries).fill_(NAN);
    for (const int i : {1, 2}) in[i][1].slice(1, short_keys).fill_(NAN);
    AttentionOptions options{.key_lengths = longs({keys, short_keys, keys}),
                             .query_lengths = longs({queries, queries, short_queries})};
    if (random() % 3 == 0) options.mask = random_tensor(random, {queries, keys}) > -1;
    if (random() % 4 != 0)
      options.causal = random() % 2 == 0 ? Causal::top_left : Causal::bottom_right;
    if (options.causal && random() % 3 != 0) options.window = between(random, 1, 100);

    const auto attend = [&](const Tensors& x) { return attention(x[0], x[1], x[2], options); };
    const Tensor want = one_by_one(in, options);
    eval(want);
    for_each_instruction_set([&] { EXPECT_TRUE(matches(attend(in), want, 1e-5)) << round; });
    const Tensor bits = attend(in);
    eval(bits);
    const Threads threads(5);
    EXPECT_TRUE(matches(attend(in), bits)) << round;
    if (round >= 6) continue;
    const auto slopes = [&](const auto& body) {
      return value_and_grad([&](const Tensors& x) { return square(body(x)).sum(); }, in).gradients;
    };
    const Tensors got = slopes(attend);
    const Tensors wanted = slopes([&](const Tensors& x) { return one_by_one(x, options); });
    for (int i = 0; i < 3; ++i)
      EXPECT_TRUE(matches(got[i], wanted[i], stored == f32 ? 1e-4 : 1e-2)) << round;
  }
}

TEST(AttentionOptions, HideAValueThatIsNotFinite) {
  Random random(4);
  for (const std::int64_t queries : {1, 3, 70}) {
    const Tensor query = random_tensor(random, {2, queries, 8});
    const Tensor key = random_tensor(random, {2, 100, 8});
    const Tensor value = random_tensor(random, {2, 100, 8});
    const AttentionOptions options{.causal = Causal::bottom_right, .window = 9};
    const Tensor clean = attention(query, key, value, options);
    const Tensor position = arange(100 - queries, 100).view({1, queries, 1});
    for (const std::int64_t spoilt : {20, 25, 60, 90, 99}) {
      const Tensor values = where(arange(100).view({100, 1}) == spoilt, NAN, value);
      const Tensor want = where((position >= spoilt) & (position < spoilt + 9), NAN, clean);
      EXPECT_TRUE(matches(attention(query, key, values, options), want, 1e-5)) << spoilt;
    }
    // A gradient runs attention's definition.
    const Tensor stale = where(arange(100).view({100, 1}) == 91 - queries, NAN, value);
    const auto slope = [&](const Tensor& cache) {
      const auto loss = [&](const Tensors& x) {
        return attention(x[0], cache, cache, options).sum();
      };
      return value_and_grad(loss, {query}).gradients[0];
    };
    EXPECT_TRUE(matches(slope(stale), slope(value), 1e-5));
  }
}

TEST(AttentionOptions, OneQueryOverManyKeysIsItsFormula) {
  Random random(3);
  for (const std::int64_t heads : {1, 2, 3, 4, 9}) {
    const Tensor query = random_tensor(random, {heads, 1, 72});
    const Tensor cache = random_tensor(random, {1, 1300, 72}, f16);
    const Tensor sees = (arange(1300) < 500) | (arange(1300) > 1100);
    const Tensor wide = cache.to(f64);
    const Tensor scores = where(sees, matmul(query.to(f64), wide.transpose(1, 2)) / 4, -INFINITY);
    const Tensor want = matmul(softmax(scores, -1), wide).to(f32);
    for_each_instruction_set([&] {
      EXPECT_TRUE(
          matches(attention(query, cache, cache, {.mask = sees, .scale = 0.25}), want, 1e-5));
    });
  }
}

TEST(AttentionOptions, ReadAHalfSizeCacheWithoutACopy) {
  Random random(2);
  const Tensor query = random_tensor(random, {4, 1, 64});
  const Tensor cache = random_tensor(random, {2, 4096, 64}, f16);
  EXPECT_LT(extra_bytes([&] { eval(attention(query, cache, cache)); }), 1 << 16);
}

TEST(AttentionOptions, ThatMakeNoSenseAreErrors) {
  const Tensor x = ones({2, 1, 3, 4});
  error_from(ErrorKind::argument, [&] { attention(x, x, x, {.window = 2}); });
  error_from(ErrorKind::value,
             [&] { attention(x, x, x, {.causal = Causal::top_left, .window = 0}); });
  error_from(ErrorKind::type, [&] { attention(x, x, x, {.key_lengths = ones({2})}); });
  error_from(ErrorKind::type, [&] { attention(x.to(f16), x, x); });
  error_from(ErrorKind::shape, [&] { attention(x, x, x, {.key_lengths = longs({1, 2, 3})}); });
  for (const int length : {-1, 4})
    error_from(ErrorKind::value,
               [&] { eval(attention(x, x, x, {.key_lengths = longs({1, length})})); });
}

}  // namespace
}  // namespace lt::test
