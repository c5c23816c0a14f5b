#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Tensor table() { return arange(0, 12).reshape({3, 4}); }

TEST(Views, SplittingTheLastDimensionKeepsRowsApart) {
  const Tensor x = table();
  const std::vector<Tensor> parts = split(x, 3, -1);
  ASSERT_EQ(parts.size(), 2U);
  parts[1].add_(100);
  EXPECT_THAT(values(parts[0]), ElementsAre(0, 1, 2, 4, 5, 6, 8, 9, 10));
  EXPECT_THAT(values(x[-1]), ElementsAre(8, 9, 10, 111));
}

TEST(Views, SlicesClampAndCountFromTheEnd) {
  const Tensor x = arange(0, 7);
  EXPECT_THAT(values(x.slice(0, -5, INT64_MAX, 2)), ElementsAre(2, 4, 6));
  EXPECT_THAT(values(x.slice(0, INT64_MIN, 2, INT64_MAX)), ElementsAre(0));
  EXPECT_THAT(values(x.slice(0, 5, 2)), ElementsAre());
  EXPECT_THAT(values(x.narrow(0, -3, 2)), ElementsAre(4, 5));
}

TEST(Views, ReshapeAliasesWhereStridesAllowAndCopiesElsewhere) {
  const Tensor x = table();
  x.slice(1, 0, 2).reshape({3, 1, -1}).fill_(0);
  x.transpose(0, 1).reshape({12}).fill_(-1);
  EXPECT_THAT(values(x.permute({1, 0}).flatten()),
              ElementsAre(0, 0, 0, 0, 0, 0, 2, 6, 10, 3, 7, 11));
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { x.transpose(0, 1).view({12}); }),
              HasSubstr("reshape copies"));
}

TEST(Views, ChangeRank) {
  EXPECT_THAT(table().unsqueeze(-1).unflatten(1, {2, -1}).expand({5, -1, -1, -1, 6}).sizes(),
              ElementsAre(5, 3, 2, 2, 6));
  EXPECT_THAT(zeros({1, 3, 1}).squeeze().sizes(), ElementsAre(3));
  EXPECT_THAT(zeros({1, 3, 1}).squeeze(0).sizes(), ElementsAre(3, 1));
  EXPECT_THAT(zeros({1, 1, 1}).squeeze({0, 2}).sizes(), ElementsAre(1));
  static_assert(!std::is_reference_v<decltype(table().shape())>, "it would dangle");
  EXPECT_THAT(tensor(std::vector<float>{1}, {}).flatten().sizes(), ElementsAre(1));
}

TEST(Views, SplitEveryWay) {
  const Tensor x = arange(0, 7);
  EXPECT_THAT(values(x.tensor_split(3)[1]), ElementsAre(3, 4));
  EXPECT_THAT(values(x.tensor_split({3})[1]), ElementsAre(3, 4, 5, 6));
  EXPECT_THAT(values(x.chunk(3)[2]), ElementsAre(6));
  EXPECT_THAT(values(table().unbind(1)[2]), ElementsAre(2, 6, 10));
}

TEST(Views, TakeAnyStrides) {
  const Tensor x = table();
  x.diagonal(1).mul_(10);
  EXPECT_THAT(values(x[1].unfold(0, 3, 1)), ElementsAre(4, 5, 60, 5, 60, 7));
  EXPECT_THAT(values(x[1].as_strided({2, 2}, {0, 7})), ElementsAre(4, 110, 4, 110));
  EXPECT_THAT(error_from(ErrorKind::index, [&] { x[1].as_strided({2}, {8}); }),
              HasSubstr("inside the storage"));
}

TEST(Views, RejectWhatLiesOutside) {
  const Tensor x = table();
  EXPECT_THAT(error_from(ErrorKind::index, [&] { x[3]; }),
              HasSubstr("got 3 in dimension 0 of i64[3, 4] (view_test.cpp:"));
  EXPECT_THAT(error_from(ErrorKind::index, [&] { x.narrow(1, 2, 3); }), HasSubstr("3 from 2"));
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { x.reshape({5, -1}); }),
              HasSubstr("[5, -1] for [3, 4]"));
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { x.transpose(0, 2); }),
              HasSubstr("from -2 to 1, but got 2"));
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { x.permute({0, 0}); }), HasSubstr("twice"));
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { x.split_with_sizes({1, 1}); }),
              HasSubstr("add up"));
}

}  // namespace
}  // namespace lt::test
