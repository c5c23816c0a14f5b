// Sums that go wrong if they are taken in the obvious way.

#include <cmath>

#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(IndexedSums, OfHalfTypesAreRoundedOnce) {
  // The second table is so much larger than the write that its totals are kept in a hash table.
  for (const std::int64_t rows : {3, 1 << 16}) {
    for (const DType type : {f16, bf16}) {
      const Tensor table = ones({rows}, type);
      const Tensor where = arange(0, 8190) % 2 * (rows - 1);
      const Tensor terms = ones({8190}, type);
      const auto ends = [&](const Tensor& x) {
        return values(index_select(x, 0, longs({0, 1, rows - 1})));
      };
      EXPECT_THAT(ends(index_add(table, 0, where, terms)), ElementsAre(4096, 1, 4096));
      EXPECT_THAT(ends(scatter_reduce(table, 0, where, terms, Reduce::sum)),
                  ElementsAre(4096, 1, 4096));
      EXPECT_THAT(ends(scatter_reduce(table * 64, 0, where, terms * 64, Reduce::mean)), Each(64));
      EXPECT_THAT(ends(table.scatter_add_(0, where, terms)), ElementsAre(4096, 1, 4096));
    }
  }
  const Tensor factors = floats({1024, 1024, 1 / 1024.F, 1 / 512.F}).to(f16);
  EXPECT_EQ(scatter_reduce(ones({1}, f16), 0, zeros({4}, i64), factors, Reduce::prod).item<int>(),
            2);
}

TEST(IndexedSums, OfHalfTypesMatchThoseInF32AndCostTheWrite) {
  Random random(1);
  const Tensor table = random_tensor(random, {1 << 20}, bf16);
  const Tensor where = randint(0, 64, {1000}, i64, Generator(1)) * (1 << 14);
  const Tensor terms = random_tensor(random, {1000}, bf16);
  const Tensor want = scatter_add(table.to(f32), 0, where, terms.to(f32)).to(bf16);
  eval(want, where);
  EXPECT_LT(extra_bytes([&] { eval(table.scatter_add_(0, where, terms)); }), 100'000);
  EXPECT_TRUE(matches(table, want));
}

TEST(ConstantData, HasNoVarianceAndNormalisesToZero) {
  for (const DType type : {f32, f64, bf16}) {
    for (const double level : {0.1, 200.3, -1e7 / 3, 1.1e30, 1e37}) {
      for (const std::int64_t length : {7, 768, 50'176}) {
        SCOPED_TRACE(testing::Message() << length << " of " << level << " in " << type);
        const Tensor x = full({2, 3, length}, level, type);
        eval(x);
        for (const Tensor& zero :
             {var(x), lt::std(x, -1), var(x, {0, 2}), var(x.transpose(0, 2), 0),
              layer_norm(x, {length}), group_norm(x, 3)})
          EXPECT_EQ(abs(zero).amax().item<double>(), 0);
      }
    }
  }
}

TEST(Variance, IsAccurateBesideALargeMean) {
  const Tensor x = (arange(0, 100'000) % 2).to(f32) + 8'000'000.0;
  EXPECT_NEAR(var(x, {}, 0).item<double>(), 0.25, 1e-6);
  EXPECT_TRUE(matches(abs(layer_norm(x, {100'000}, {}, {}, 0)), ones({100'000}), 1e-5));
}

TEST(Std, OfManyElementsIsAccurateAtEveryScale) {
  const Tensor signs = (arange(0, 1 << 17) % 2 * 2 - 1).to(f32);
  const Tensor spike = (arange(0, 1 << 17) == 5).to(f32);
  eval(signs, spike);
  for (int power = -110; power < 128; ++power) {
    const double unit = std::ldexp(0.9, power);
    EXPECT_NEAR(lt::std(signs * unit, {}, 0).item<double>() / unit, 1, 1e-5) << power;
    EXPECT_NEAR(lt::std(spike * unit).item<double>() / unit * std::sqrt(1 << 17), 1, 1e-5) << power;
  }
}

TEST(Std, NeitherOverflowsNorUnderflowsWhereItsResultIsInRange) {
  for (const auto& [type, unit] : {std::pair(f32, 1e20),
                                   {f32, 1e38},
                                   {f32, 1e-25},
                                   {f32, 1e-37},
                                   {f64, 1e200},
                                   {f64, 1e-200}}) {
    const Tensor x = (tensor(std::vector<double>{1, -1, 3}) * unit).to(type);
    EXPECT_NEAR(lt::std(x).item<double>() / unit, 2, 1e-6) << unit;
    EXPECT_NEAR(lt::std(abs(x)).item<double>() / unit, std::sqrt(4. / 3), 1e-6) << unit;
  }
  const Tensor many = ((arange(0, 100) % 2 * 2 - 1) * 1.5e19).to(f32);
  EXPECT_NEAR(var(many, {}, 0).item<double>() / 2.25e38, 1, 1e-6);
  EXPECT_EQ(var(many * 2).item<float>(), INFINITY);
  for (const Tensor& wild : {floats({1, INFINITY}), floats({INFINITY, INFINITY}), floats({1, NAN}),
                             floats({1}), floats({})})
    EXPECT_TRUE(std::isnan(lt::std(wild).item<float>()));
}

}  // namespace
}  // namespace lt::test
