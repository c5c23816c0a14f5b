#include <dlfcn.h>
#include <cstdlib>
#include <tuple>

#include <cmath>
#include <limits>
#include <thread>

#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor turned(const Tensor& x) { return x.transpose(-1, -2); }

Tensor definite(Random& random, const Shape& shape, DType dtype) {
  const Tensor x = random_tensor(random, shape, dtype);
  return matmul(x, turned(x)) + eye(shape.back(), {}, dtype) * shape.back();
}

/// A result of each function, with the batch first.
std::vector<Tensor> all_results(const Tensor& x) {
  const auto [u, s, vh] = linalg::svd(x);
  const auto [values, vectors] = linalg::eigh(x);
  const auto [q, r] = linalg::qr(x);
  const Tensor y = ones({1, x.dim(-1), 2}, x.dtype());
  const std::vector all{u,
                        s,
                        vh,
                        values,
                        vectors,
                        q,
                        r,
                        linalg::cholesky(x),
                        linalg::inv(x),
                        linalg::solve(x, y),
                        linalg::solve_triangular(x, y, false),
                        linalg::slogdet(x).logabsdet,
                        linalg::pinv(x)};
  eval(all);
  return all;
}

TEST(Linalg, ShapesKeepTheBatch) {
  const auto [u, s, vh] = linalg::svd(zeros({8, 2, 5, 9}), false);
  EXPECT_THAT(u.sizes(), ElementsAre(8, 2, 5, 5));
  EXPECT_THAT(s.sizes(), ElementsAre(8, 2, 5));
  EXPECT_THAT(vh.sizes(), ElementsAre(8, 2, 5, 9));
  EXPECT_TRUE(matches(linalg::svd(zeros({2, 3, 0})).u, eye(3).expand({2, 3, 3})));
  EXPECT_TRUE(matches(linalg::qr(zeros({3, 0}), linalg::QrMode::complete).q, eye(3)));
  EXPECT_THAT(linalg::qr(zeros({4, 3}), linalg::QrMode::r).q.sizes(), ElementsAre(0));
  EXPECT_THAT(values(linalg::matrix_rank(zeros({2, 0, 3}))), ElementsAre(0, 0));
  error_from(ErrorKind::type, [] { linalg::svd(ones({2, 2}, f16)); });
  error_from(ErrorKind::shape, [] { linalg::det(ones({2, 3})); });
  error_from(ErrorKind::shape, [] { linalg::solve(ones({2, 2}), ones({3})); });
}

TEST(Linalg, LargeAndLopsidedMatricesFactorBack) {
  Random random(1);
  for (const auto& [m, n] : {std::pair(150, 150), {700, 9}, {70, 200}, {130, 100}, {1, 300}}) {
    const Tensor x = turned(random_tensor(random, {2, n, m}, f64));
    for (const bool full : {false, true}) {
      const auto [u, s, vh] = linalg::svd(x, full);
      const Tensor back =
          matmul(u.narrow(-1, 0, s.dim(1)) * s.unsqueeze(1), vh.narrow(1, 0, s.dim(1)));
      EXPECT_TRUE(matches(back, x, 1e-12));
      EXPECT_TRUE(matches(matmul(vh, turned(vh))[1], eye(vh.dim(1), {}, f64), 1e-12));
      EXPECT_TRUE(matches(linalg::svdvals(x), s, 1e-12));
      const auto [q, r] = linalg::qr(x, full ? linalg::QrMode::complete : linalg::QrMode::reduced);
      EXPECT_TRUE(matches(matmul(q, r), x, 1e-12));
    }
  }
}

TEST(Linalg, OnlyTheNamedTriangleIsRead) {
  Random random(2);
  for (const int n : {4, 70}) {
    const Tensor x = definite(random, {n, n}, f64);
    const Tensor upper = triu(x) + tril(full_like(x, kInfinity), -1);
    const auto [values, vectors] = linalg::eigh(upper, linalg::Triangle::upper);
    EXPECT_TRUE(matches(matmul(vectors * values, turned(vectors)), x, 1e-11));
    EXPECT_TRUE(matches(linalg::eigvalsh(turned(upper)), values, 1e-12));
    const Tensor factor = linalg::cholesky(upper, true);
    EXPECT_TRUE(matches(matmul(turned(factor), factor), x, 1e-11));
    EXPECT_TRUE(matches(linalg::solve_triangular(upper, triu(x), true), eye(n, {}, f64), 1e-12));
  }
}

TEST(Linalg, AMatrixHasTheSameBitsInAnyBatchAndABadOneSpoilsOnlyItself) {
  Random random(3);
  for (const int n : {3, 9, 131}) {
    const Tensor x = definite(random, {5, n, n}, f32);
    x[1][n - 1][0].fill_(kInfinity);
    x[3][1][1].fill_(std::nan(""));
    const Threads three(3);
    const std::vector<Tensor> together = all_results(x);
    const Threads one(1);
    for (int i = 0; i < 5; ++i) {
      const std::vector<Tensor> alone = all_results(x.narrow(0, i, 1));
      for (std::size_t r = 0; r < alone.size(); ++r) {
        EXPECT_TRUE(matches(together[r][i], alone[r][0])) << n << ' ' << i << ' ' << r;
        EXPECT_EQ(sum(isnan(alone[r])).item<std::int64_t>(), i % 2 * alone[r].numel()) << r;
      }
    }
  }
}

TEST(Linalg, TheFirstMatrixThatFailsIsNamedOrReported) {
  const Tensor x = repeat(eye(3), {4000, 1, 1});
  for (const int bad : {1234, 3999}) x[bad][1][1].fill_(0);
  const auto names_it = AllOf(HasSubstr("batch index 1234"), HasSubstr("linalg_test.cpp:"));
  EXPECT_THAT(error_from(ErrorKind::value, [&] { eval(linalg::inv(x)); }),
              AllOf(names_it, HasSubstr("singular")));
  EXPECT_THAT(error_from(ErrorKind::value, [&] { eval(linalg::solve(x, ones({3}))); }), names_it);
  EXPECT_THAT(error_from(ErrorKind::value, [&] { eval(linalg::cholesky(x)); }),
              AllOf(names_it, HasSubstr("positive definite")));
  for (const auto& [result, info] :
       {linalg::inv_ex(x), linalg::solve_ex(x, x), linalg::cholesky_ex(x)}) {
    EXPECT_TRUE(matches(info.narrow(0, 1233, 3), longs({0, 2, 0}).to(i32)));
    EXPECT_EQ(sum(isnan(result)).item<int>(), 18);
    EXPECT_TRUE(matches(result[1235], eye(3)));
  }
  EXPECT_THAT(values(linalg::slogdet(x[1234]).logabsdet), ElementsAre(-kInfinity));
  EXPECT_TRUE(matches(linalg::det(x[1234]), zeros({})));
}

TEST(Linalg, DeterminantsOverflowOnlyIfTheResultDoes) {
  const Tensor x = diag_embed(tensor(std::vector{1e200, 1e200, -1e-200, 1e-200}));
  EXPECT_NEAR(linalg::det(x).item<double>(), -1, 1e-14);
  const auto [sign, logarithm] = linalg::slogdet(x.flatten().narrow(0, 0, 1) * eye(4, {}, f64));
  EXPECT_EQ(sign.item<double>(), 1);
  EXPECT_NEAR(logarithm.item<double>(), 800 * std::log(10.0), 1e-11);
}

TEST(Linalg, ExtremeMagnitudesGivePyTorchsAnswers) {
  const auto square = [](const std::vector<float>& x) {
    return tensor(x, {x.size() == 4 ? 2 : 3, x.size() == 4 ? 2 : 3});
  };
  EXPECT_NEAR(linalg::det(square({1e-39F, 0, 0, 1e30F})).item<double>(), 1e-9, 1e-14);
  EXPECT_NEAR(linalg::slogdet(square({2e-39F, 1e-39F, 1e-39F, 2e-39F})).logabsdet.item<double>(),
              -178.503, 1e-3);
  EXPECT_EQ(linalg::cholesky_ex(square({1e-30F, 0, 1e30F, 0, 1, 0, 1e30F, 0, 1})).info.item<int>(),
            3);
  EXPECT_TRUE(matches(linalg::pinv(square({1, 1e-11F, 1, 2e-11F}), {}, 1e-15),
                      square({2, -1, -1e11F, 1e11F}), 1e-5));
  EXPECT_EQ(linalg::matrix_rank(square({1, 0, 0, 0, 1e-11F, 1e-11F, 0, 1e-11F, 1e-11F}), 1e-15)
                .item<int>(),
            2);
  EXPECT_TRUE(matches(linalg::vector_norm(floats({-1e30F, 1e-30F}).unsqueeze(1), 2, 1),
                      floats({1e30F, 1e-30F})));
}

TEST(Linalg, SmallMatricesLoseNothingToTheUnitsOfTheirColumnsOrRows) {
  Random random(5);
  for (const auto& [dtype, decades, tolerance] : {std::tuple(f32, 11, 1e-4), {f64, 30, 1e-12}}) {
    for (const auto& [m, n] : {std::pair(2, 2), {3, 3}, {9, 9}, {20, 6}, {24, 24}}) {
      const Tensor plain = random_tensor(random, {40, m, n}, f64) / m + eye(m, n, f64) * 2;
      const Tensor units =
          pow(10.0, (random_tensor(random, {40, 1, n}, f64) + 2) * (-decades / 4.0));
      const Tensor inverse = linalg::pinv((plain * units).to(dtype), {}, 0.0);
      EXPECT_TRUE(matches(matmul(inverse.to(f64) * turned(units), plain),
                          eye(n, {}, f64).expand({40, n, n}), tolerance))
          << m << 'x' << n;
      const Tensor by_rows = linalg::pinv(turned(plain * units).to(dtype), {}, 0.0);
      EXPECT_TRUE(matches(matmul(turned(plain), by_rows.to(f64) * units),
                          eye(n, {}, f64).expand({40, n, n}), tolerance))
          << n << 'x' << m;
    }
  }
}

TEST(Linalg, ValuesFarBelowTheLargestAreFoundWithTheirVectors) {
  Random random(7);
  for (const auto& [dtype, big, tolerance] :
       {std::tuple(f32, 1e8, 1e-5), {f32, 1e30, 1e-5}, {f64, 1e20, 1e-13}, {f64, 1e250, 1e-13}}) {
    for (const auto& [m, n] : {std::pair(4, 4), {7, 4}, {4, 7}}) {
      SCOPED_TRACE(testing::Message() << big << " in " << m << 'x' << n);
      // One matrix of the batch has a block with the values 3 and 1 beside `big`, and a 0.
      const Tensor batch = random_tensor(random, {21, m, n}, dtype);
      const Tensor block = tensor(std::vector<double>{2, 1, 1, 2}, {2, 2}) / big;
      batch[18].fill_(0);
      batch[18][0][0].fill_(big);
      batch[18].narrow(0, 1, 2).narrow(1, 1, 2).copy_(block);
      const Tensor units = tensor(std::vector{big, 1 / big, 1 / big, 1.0});
      const auto [u, s, vh] = linalg::svd(batch);
      EXPECT_TRUE(matches(s[18].to(f64) / units, tensor(std::vector{1., 3., 1., 0.}), tolerance));
      EXPECT_TRUE(matches(linalg::svdvals(batch[18]), s[18]));
      EXPECT_TRUE(matches(matmul(turned(u[18]), u[18]), eye(m, {}, dtype), tolerance));
      EXPECT_TRUE(matches(matmul(vh[18], turned(vh[18])), eye(n, {}, dtype), tolerance));
      const Tensor again = matmul(u[18].narrow(1, 0, 4) * s[18], vh[18].narrow(0, 0, 4));
      EXPECT_TRUE(
          matches(again.narrow(0, 1, 2).narrow(1, 1, 2).to(f64) * big, block * big, tolerance));
      if (m != n) continue;
      const auto [rising, vectors] = linalg::eigh(batch);
      EXPECT_TRUE(matches(flip(rising[18], 0).to(f64) / units, tensor(std::vector{1., 3., 1., 0.}),
                          tolerance));
      EXPECT_NEAR(vectors[18][2][1].item<double>(), -std::sqrt(0.5), tolerance);
    }
  }
  const Tensor steep = tensor(std::vector<float>{1e-7F, 1, 0, 1e-7F}, {2, 2});
  EXPECT_NEAR(linalg::svdvals(steep)[1].item<double>(), 1e-14, 1e-19);
}

TEST(Linalg, ALargeMatrixKeepsValuesFarBelowItsLargest) {
  for (const auto& [dtype, big] : {std::pair(f32, 1e8), {f32, 1e24}, {f64, 1e216}}) {
    const Tensor diagonal = ones({40}, dtype);
    diagonal[0].fill_(big);
    diagonal[39].fill_(1 / big);
    EXPECT_NEAR(linalg::svdvals(diag_embed(diagonal))[39].item<double>() * big, 1, 1e-5) << big;
    EXPECT_NEAR(linalg::eigvalsh(diag_embed(diagonal))[0].item<double>() * big, 1, 1e-5) << big;
  }
}

TEST(Linalg, EqualValuesOfASmallMatrixKeepTheirOrder) {
  const Tensor x = diag_embed(tensor(std::vector<float>{2, 1, 1, 1, 3, 3}));
  EXPECT_THAT(values(linalg::svd(x).vh.argmax(1)), ElementsAre(4, 5, 0, 1, 2, 3));
  const auto [rising, vectors] = linalg::eigh(x);
  EXPECT_THAT(values(vectors.argmax(0)), ElementsAre(1, 2, 3, 0, 4, 5));
}

TEST(Linalg, SmallMatricesAreReadThroughAnyStrides) {
  Random random(6);
  for (const DType dtype : {f32, f64}) {
    const Tensor x = random_tensor(random, {3, 7, 20, 40}, dtype);
    for (const Tensor& view :
         {x.narrow(-1, 1, 19), turned(x).narrow(-1, 2, 5), x.transpose(0, 1), x.transpose(1, 3),
          x.narrow(2, 3, 1).expand({3, 7, 4, 40}), x.narrow(3, 0, 1), x.narrow(2, 0, 1)}) {
      const auto [u, s, vh] = linalg::svd(view, false);
      EXPECT_TRUE(matches(matmul(u * s.unsqueeze(-2), vh), view, 1e-4));
      EXPECT_TRUE(matches(vh, linalg::svd(view.contiguous(), false).vh));
    }
  }
}

TEST(Linalg, AStatusBelongsToAMatrixBeforeItIsBroadcast) {
  const Tensor x = stack({eye(2), zeros({2, 2})}).unsqueeze(1);
  EXPECT_TRUE(
      matches(linalg::solve_ex(x, ones({1, 5, 2, 4})).info, longs({0, 1}).to(i32).unsqueeze(1)));
}

TEST(Linalg, TolerancesDecideTheRank) {
  const Tensor x = diag_embed(floats({4, 1, 1e-3F, 1e-7F}));
  EXPECT_EQ(linalg::matrix_rank(x).item<int>(), 3);
  EXPECT_EQ(linalg::matrix_rank(x, {}, 0.3).item<int>(), 1);
  EXPECT_EQ(linalg::matrix_rank(x, 1e-8).item<int>(), 4);
  EXPECT_TRUE(matches(linalg::pinv(x, 0.5), diag_embed(floats({0.25, 1, 0, 0}))));
}

TEST(Linalg, VectorsAreComputedOnlyIfReadAndThenOnce) {
  Random random(4);
  const Tensor x = random_tensor(random, {4000, 6, 6});
  const linalg::Svd all = linalg::svd(x);
  EXPECT_LT(extra_bytes([&] { eval(all.s); }), x.numel() * 4 / 2);
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { eval(all.u), eval(all.vh); }), 1);
}

TEST(Linalg, ManyCallersLeaveTheHostsBlasThreadsAsTheyWere) {
  Random random(5);
  const Tensor x = random_tensor(random, {2, 90, 90});
  const Tensor want = linalg::svd(x).vh;
  eval(want);
  void* blas = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD);
  if (blas == nullptr) GTEST_SKIP() << "LAPACK is not OpenBLAS's here";
  reinterpret_cast<void (*)(int)>(dlsym(blas, "openblas_set_num_threads"))(2);
  {
    std::vector<std::jthread> callers(12);
    for (std::jthread& caller : callers)
      caller = std::jthread([&] { EXPECT_TRUE(matches(linalg::svd(x).vh, want)); });
  }
  EXPECT_EQ(reinterpret_cast<int (*)()>(dlsym(blas, "openblas_get_num_threads"))(), 2);
}

#ifdef __x86_64__
TEST(Linalg, OpenBlasGetsTheProcessorsKernelsAndTheEnvironmentStays) {
  const char* chosen = std::getenv("OPENBLAS_CORETYPE");
  eval(linalg::svdvals(eye(70)));
  EXPECT_EQ(std::getenv("OPENBLAS_CORETYPE"), chosen);
  void* blas = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD);
  if (blas == nullptr) GTEST_SKIP() << "LAPACK is not OpenBLAS's here";
  if (chosen == nullptr && __builtin_cpu_supports("avx2")) {
    EXPECT_STRNE(reinterpret_cast<const char* (*)()>(dlsym(blas, "openblas_get_corename"))(),
                 "Prescott");
  }
}
#endif

}  // namespace
}  // namespace lt::test
