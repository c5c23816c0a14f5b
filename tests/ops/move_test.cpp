#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Tensor table() { return arange(0, 12).reshape({3, 4}); }

TEST(Move, GathersByIndex) {
  const Tensor x = table();
  EXPECT_THAT(values(gather(x, 1, longs({3, 0, 1, 1}).view({2, 2}))), ElementsAre(3, 0, 5, 5));
  EXPECT_THAT(values(index_select(x, -1, longs({2, 0}).to(i32))), ElementsAre(2, 0, 6, 4, 10, 8));
  EXPECT_THAT(values(embedding(x, longs({2}).view({1, 1}))), ElementsAre(8, 9, 10, 11));
  EXPECT_THAT(error_from(ErrorKind::index, [&] { eval(index_select(x, 1, longs({INT64_MAX}))); }),
              HasSubstr("9223372036854775807"));
  EXPECT_THAT(error_from(ErrorKind::index, [] { eval(embedding(zeros({0, 4}), longs({0}))); }),
              HasSubstr("[0, 0)"));
  EXPECT_THAT(error_from(ErrorKind::type, [&] { embedding(x, floats({0})); }),
              HasSubstr("i64 or i32"));
}

TEST(Move, Rearranges) {
  const Tensor x = arange(1, 4);
  EXPECT_THAT(values(roll(table(), {1, -1}, {0, 1})[0]), ElementsAre(9, 10, 11, 8));
  EXPECT_THAT(values(roll(table(), 14)[0]), ElementsAre(10, 11, 0, 1));
  EXPECT_THAT(values(flip(repeat(x, {2}), 0)), ElementsAre(3, 2, 1, 3, 2, 1));
  EXPECT_THAT(values(pad(x, {2, -1}, Padding::constant, 9)), ElementsAre(9, 9, 1, 2));
  EXPECT_THAT(values(pad(x, {2, 1}, Padding::reflect)), ElementsAre(3, 2, 1, 2, 3, 2));
  EXPECT_THAT(values(pad(x, {2, 1}, Padding::replicate)), ElementsAre(1, 1, 1, 2, 3, 3));
  EXPECT_THAT(values(pad(x, {2, 1}, Padding::circular)), ElementsAre(2, 3, 1, 2, 3, 1));
  EXPECT_THAT(values(pad(x, {-1, 1}, Padding::circular)), ElementsAre(2, 3, 2));
  EXPECT_THAT(values(cat({x, zeros({0}), floats({0.5F})})), ElementsAre(1, 2, 3, 0.5));
  EXPECT_THAT(values(stack({x, x + 1, x, x, x * 2}, 1)[2]), ElementsAre(3, 4, 3, 3, 6));
  EXPECT_TRUE(matches(triu(tril(table(), 1), 1).slice(1, 1), diag_embed(longs({1, 6, 11}))));
  EXPECT_THAT(values(eye(2, 3) + linspace(0, 1, 3)), ElementsAre(1, 0.5, 1, 0, 1.5, 1));
  EXPECT_THAT(error_from(ErrorKind::shape, [] { cat({table(), table().transpose(0, 1)}); }),
              HasSubstr("i64[3, 4] and i64[4, 3]"));
}

TEST(Move, Scatters) {
  const Tensor x = floats({1, 2, 3});
  const Tensor at = longs({0, 0, 2});
  const Tensor source = floats({4, 6, 1});
  EXPECT_THAT(values(scatter(x, 0, at, source)), ElementsAre(6, 2, 1));
  EXPECT_THAT(values(scatter_add(x, 0, at, source)), ElementsAre(11, 2, 4));
  EXPECT_THAT(values(scatter_reduce(x, 0, at, source, Reduce::mean, /*include_self=*/false)),
              ElementsAre(5, 2, 1));
  EXPECT_THAT(values(scatter_reduce(x, 0, at, source, Reduce::amin, /*include_self=*/false)),
              ElementsAre(4, 2, 1));
  EXPECT_THAT(values(index_add(table(), 1, at, table().slice(1, 1))[1]), ElementsAre(15, 5, 13, 7));
  EXPECT_THAT(error_from(ErrorKind::index, [&] { index_put_(zeros({0, 3}), {at}, 1); }),
              HasSubstr("f32[0, 3]"));
  EXPECT_THAT(values(x.scatter_add_(0, at, x)), ElementsAre(4, 2, 6));
  EXPECT_THAT(error_from(ErrorKind::index, [&] { eval(scatter(x, 0, longs({3}), 0)); }),
              HasSubstr("scatter: an index must be in [0, 3), but got 3"));
}

TEST(Move, IndexesAsPythonDoes) {
  const Tensor x = arange(0, 24).reshape({2, 3, 4});
  EXPECT_THAT(values(index(x, {-1, Slice{1}, 0})), ElementsAre(16, 20));
  EXPECT_THAT(index(x, {newaxis, ellipsis, Slice{.step = 3}}).sizes(), ElementsAre(1, 2, 3, 2));
  EXPECT_THAT(values(index(x, {longs({1, 0}), Slice{}, longs({-1})})),
              ElementsAre(15, 19, 23, 3, 7, 11));
  index_put_(x, {Slice{}, longs({2, 0}), 1}, longs({-1, -2}));
  index(x, {0}).index_put_({1}, 50);
  EXPECT_THAT(values(x.select(2, 1)), ElementsAre(-2, 50, -1, -2, 17, -1));
  EXPECT_THAT(error_from(ErrorKind::index, [&] { eval(index(x, {longs({-3})})); }),
              HasSubstr("got -3"));
}

TEST(Move, MasksPickAndPlace) {
  const Tensor x = table();
  EXPECT_THAT(values(index(x, {x % 5 == 0})), ElementsAre(0, 5, 10));
  EXPECT_THAT(values(index(x, {Slice{1}, x[0] > 1})), ElementsAre(6, 7, 10, 11));
  index_put_(x, {x.select(1, 0) == 4}, -1);
  index_put_(x, {x > 9}, longs({20, 30}));
  EXPECT_THAT(values(x.slice(1, 2)), ElementsAre(2, 3, -1, -1, 20, 30));
  EXPECT_THAT(error_from(ErrorKind::index, [&] { index(x, {x[0] > 1}); }),
              HasSubstr("bool[4] at dimension 0"));
}

TEST(Move, ANewStartIsNoNewCompile) {
  const Tensor x = floats({0, 1, 2, 3, 4});
  const auto moved = [&](std::int64_t start) {
    const Tensor at = tensor(std::vector{start}, {});
    return dynamic_update_slice(x, 0, at, -dynamic_slice(x, 0, at, 2)).to_vector<float>();
  };
  moved(1);
  EXPECT_EQ(
      counted(&Metrics::compiles, [&] { EXPECT_THAT(moved(3), ElementsAre(0, 1, 2, -3, -4)); }), 0);
  EXPECT_THAT(error_from(ErrorKind::index, [&] { moved(4); }), HasSubstr("got 5"));
}

TEST(OneHot, TakesAnyRankAndNamesAClassOutOfRange) {
  const Tensor classes = randint(0, 40, {8, 128, 20});
  const Tensor hot = one_hot(classes, 40);
  EXPECT_THAT(hot.sizes(), ElementsAre(8, 128, 20, 40));
  EXPECT_TRUE(matches(argmax(hot, -1), classes));
  EXPECT_THAT(one_hot(classes).sizes(), ElementsAre(8, 128, 20, 40));
  EXPECT_EQ(sum(hot).item<int>(), 8 * 128 * 20);
  EXPECT_THAT(error_from(ErrorKind::index, [] { eval(one_hot(longs({1, 40}), 40)); }),
              HasSubstr("one_hot: an index must be in [0, 40), but got 40"));
}

TEST(OneHot, FeedsLinearLayers) {
  const Tensor first = rand({1024, 1536}) - 0.5;
  const Tensor second = rand({32000, 1024}) - 0.5;
  const Tensor classes = randint(0, 6, {1, 256});
  const auto body = [&](const Tensor& x) {
    return linear(linear(one_hot(x, 6).flatten(1).to(f32), first), second);
  };
  const Tensor hidden = sum(index_select(first, 1, classes[0] + arange(0, 1536, 6)), 1);
  EXPECT_TRUE(matches(compile(body, {{i64, {1, 256}}})({classes})[0][0] / 100,
                      sum(second * hidden, 1) / 100, 1e-5));
}

TEST(Move, LargeTensorsAlongTheLastDimensionMatchTheSameAlongTheFirst) {
  Random random(7);
  const auto moved = [](const Tensor& x, int axis) {
    const Shape amounts = axis == 1 ? Shape{2, 3} : Shape{0, 0, 2, 3};
    return std::vector{cat({x, x * 2}, axis), roll(x, {-5}, {axis}),
                       pad(x, amounts, Padding::constant, 7)};
  };
  const Function last =
      compile([&](const Tensor& x) { return moved(x, 1); }, {{f32, {130, Dim::up_to(200)}}});
  for (const int length : {0, 1, 5, 131}) {
    const Tensor x = random_tensor(random, {130, length});
    const std::vector<Tensor> want = moved(x.transpose(0, 1), 0);
    for (const std::vector<Tensor>& got : {last({x}), moved(x, 1)}) {
      for (std::size_t i = 0; i < want.size(); ++i)
        EXPECT_TRUE(matches(got[i], want[i].transpose(0, 1))) << length << ", " << i;
    }
  }
}

}  // namespace
}  // namespace lt::test
