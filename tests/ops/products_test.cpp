// Products that have kernels or forms of their own, against sums written out.

#include "support/instruction_sets.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

Tensor by_definition(const Tensor& a, const Tensor& b) {
  return (a.unsqueeze(-1) * b.unsqueeze(-3)).sum(-2).to(a.dtype());
}

TEST(IntegerProducts, WrapAsTheirSumsDo) {
  Random random(1);
  for_each_instruction_set([&] {
    for (const DType dtype : {i8, i32, i64}) {
      const std::int64_t scale = dtype == i64 ? (std::int64_t{1} << 40) + 1 : 77;
      const std::int64_t m = between(random, 1, 20);
      const std::int64_t k = between(random, 1, 600);
      const std::int64_t n = between(random, 1, 90);
      const Tensor a = random_tensor(random, {2, m, k}, dtype) * scale;
      const Tensor b = random_tensor(random, {n, k}, dtype) * scale;
      EXPECT_TRUE(matches(matmul(a, b.t()), by_definition(a, b.t())));
      EXPECT_TRUE(matches(matmul(a, b.t().contiguous()), by_definition(a, b.t())));
    }
  });
}

TEST(IntegerProducts, HaveAKernelOfTheirOwn) {
  const Tensor x = ones({64, 64}, i32);
  eval(x);
  const auto profile = [&](const Tensor& result) {
    Profiler profiler;
    eval(result);
    profiler.stop();
    return profiler.kernels().size();
  };
  // A loop would take its reader's reduction in, and a large primitive does not.
  EXPECT_EQ(profile(matmul(x, x).amax(1)), 2);
}

TEST(NarrowProducts, HaveTheBitsOfEachMatrixAlone) {
  Random random(2);
  for_each_instruction_set([&] {
    for (const std::int64_t n : {1, 3, 4, 9}) {
      const std::int64_t m = between(random, 1, 4);
      const std::int64_t k = between(random, 2, 40);
      const Tensor a = random_tensor(random, {203, m, k});
      const Tensor b = random_tensor(random, {203, k, n});
      const Tensor all = matmul(a, b);
      EXPECT_TRUE(matches(all, by_definition(a, b), 1e-5));
      for (const std::int64_t i : {0, 101, 202}) EXPECT_TRUE(matches(all[i], matmul(a[i], b[i])));
    }
  });
}

TEST(NarrowProducts, ALongDotProductHasTheSameBitsOnAnyThreads) {
  Random random(3);
  const Tensor a = random_tensor(random, {1, 700'001});
  const Tensor b = random_tensor(random, {700'001, 2});
  const auto on_threads = [&](int count) {
    const Threads threads(count);
    return tensor(matmul(a, b).to_vector<float>());
  };
  EXPECT_TRUE(matches(on_threads(3), on_threads(1)));
  EXPECT_TRUE(matches(on_threads(1), matmul(a.to(f64), b.to(f64))[0].to(f32), 1e-4));
}

TEST(Einsum, OfRowsIsALoopThatFusesWithItsOperands) {
  Random random(4);
  const Tensor x = random_tensor(random, {300, 64});
  const Tensor got = einsum({x + 1, x * 2}, "bi,bi->b");
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { eval(got); }), 1);
  EXPECT_TRUE(matches(got, ((x + 1) * (x * 2)).sum(1), 1e-5));
}

}  // namespace
}  // namespace lt::test
