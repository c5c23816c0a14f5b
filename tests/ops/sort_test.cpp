#include <cmath>
#include <numeric>

#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Sort, IsStableForEveryLengthAndType) {
  Random random(1);
  for (const DType type : {i8, i64, bf16, f32, f64}) {
    for (const int length : {1, 30, 3000}) {
      const Tensor x = random_tensor(random, {length, 2}, type);
      const std::vector<double> column = values(x.select(1, 1));
      std::vector<std::int64_t> order(length);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {}, [&](std::int64_t i) { return std::pair(-column[i], i); });
      const auto [sorted, indices] = sort(x, 0, /*descending=*/true);
      EXPECT_TRUE(matches(indices.select(1, 1), tensor(order))) << type << length;
      EXPECT_TRUE(matches(sorted, gather(x, 0, indices)));
      EXPECT_TRUE(
          matches(topk(x, 1 + (length / 100), 0).indices, indices.slice(0, 0, 1 + (length / 100))));
    }
  }
}

TEST(Sort, TakesNanAsTheLargestAndZerosAsEqual) {
  const Tensor x = floats({NAN, 0.0F, -0.0F, INFINITY, -NAN, -1});
  EXPECT_THAT(values(argsort(x)), ElementsAre(5, 1, 2, 3, 0, 4));
  EXPECT_EQ(argmin(x).item<int>(), 0);
  EXPECT_THAT(values(max(longs({1, 5, 5, 7, 2, 7}).view({2, 3}), 1).indices), ElementsAre(1, 0));
  EXPECT_THAT(error_from(ErrorKind::index, [&] { topk(x, 7); }), HasSubstr("7 for f32[6]"));
}

TEST(Sort, FindsTheFirstFewAmongNans) {
  const Tensor x = cat({floats({NAN, 0.0F}), full({90}, -0.0F), floats({NAN, 1, NAN, -1})});
  EXPECT_THAT(values(topk(x, 5).indices), ElementsAre(0, 92, 94, 93, 1));
  EXPECT_THAT(values(topk(x, 3, 0, /*largest=*/false).indices), ElementsAre(95, 1, 2));
}

TEST(Sort, Searches) {
  const Tensor sorted = longs({1, 3, 3, 8});
  EXPECT_THAT(values(searchsorted(sorted, longs({0, 3, 4, 9}))), ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(values(searchsorted(sorted.to(u8), 256)), ElementsAre(4));
  EXPECT_THAT(values(searchsorted(sorted, 3, /*right=*/true)), ElementsAre(3));
}

}  // namespace
}  // namespace lt::test
