#include <array>

#include "io/scratch_files.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using test_files::throws;
using testing::Each;
using testing::ElementsAre;

TEST(FromBlob, WritesHaveLandedOnReturnAndEarlierReadersKeepTheOldElements) {
  std::vector<float> memory = {1, 2, 3, 4};
  const Tensor x = from_blob(memory.data(), {2, 2});
  const Tensor before = x * 1;
  const Tensor copy = x.clone();
  const Tensor vast = x[0][0].expand({1 << 20, 1 << 20}) + 0;
  x[0] += 10;
  EXPECT_THAT(memory, ElementsAre(11, 12, 3, 4));
  x.copy_(x.transpose(0, 1));
  EXPECT_THAT(memory, ElementsAre(11, 3, 12, 4));
  x.index_put_({longs({1})}, 0);
  EXPECT_THAT(memory, ElementsAre(11, 3, 0, 0));
  EXPECT_THAT(values(before), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(values(copy), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ((vast[5][7] + 0).item<float>(), 1);
}

TEST(FromBlob, SeesTheHostsChangesWhichReachNothingThatIsEvaluatedOrCompiled) {
  std::vector<float> memory = {1, 2};
  const Tensor x = from_blob(std::as_const(memory).data(), {2});
  const Tensor copy = x.clone();
  eval(copy);
  const Function frozen =
      compile([&](const Tensor& y) { return std::vector{matmul(y, x), y}; }, {{f32, {2}}});
  const Tensor echoed = frozen({x})[1];
  memory[0] = 5;
  EXPECT_THAT(values(x + 1), ElementsAre(6, 3));
  EXPECT_THAT(values(copy), ElementsAre(1, 2));
  EXPECT_THAT(values(echoed), ElementsAre(1, 2));
  EXPECT_EQ(frozen({ones({2})})[0].item<float>(), 3);
}

TEST(FromBlob, ASmallWriteCopiesNothingLazilyOrInAFunction) {
  std::vector<float> memory(1 << 20);
  const Tensor table = from_blob(memory.data(), {1024, 1024});
  const auto body = [](const Tensor& x) {
    x[3] += 1;
    return x[3].sum();
  };
  const Function bump = compile(body, {{f32, table.shape()}});
  EXPECT_LT(extra_bytes([&] { table[2] += 1; }), 100'000);
  EXPECT_LT(extra_bytes([&] { bump({table}); }), 100'000);
  EXPECT_EQ(memory[2 * 1024] + memory[3 * 1024], 2);

  const Function whole =
      compile([](const Tensor& x) { return x[0].add_(1), x; }, {{f32, {1024, 1024}}});
  const Tensor result = whole({table})[0];
  memory[0] = 9;
  EXPECT_EQ(result[0][0].item<float>(), 1);
}

TEST(FromBlob, TakesStridesAndLeavesTheGapsAlone) {
  std::array<std::int32_t, 6> memory = {0, 1, 2, 3, 4, 5};
  const Tensor x = from_blob(memory.data(), {2, 2}, {.strides = {1, 4}});
  EXPECT_THAT(values(x), ElementsAre(0, 4, 1, 5));
  x.fill_(-1);
  compile([](const Tensor& y) { y *= 2; }, {{i32, {2, 2}}})({x});
  EXPECT_THAT(memory, ElementsAre(-2, -2, 2, 3, -2, -2));
}

TEST(FromBlob, ReleasesOnceWhenNothingNeedsTheMemoryOrItThrows) {
  float memory = 2;
  int released = 0;
  const auto release = [&] { ++released; };
  const Tensor pending = from_blob(&memory, {}, {.release = release}) * 2;
  EXPECT_EQ(released, 0);
  EXPECT_EQ(pending.item<float>(), 4);
  EXPECT_EQ(released, 1);
  EXPECT_THROW(from_blob(&memory, {-1}, {.release = release}), Error);
  EXPECT_EQ(released, 2);
}

TEST(FromBlob, FrozenMemoryIsSharedButNeverWritten) {
  const std::vector<float> memory(1 << 16, 1);
  const Tensor x = from_blob(memory.data(), {memory.size()}, {.frozen = true});
  Function function;
  EXPECT_LT(
      extra_bytes([&] { function = compile([&](const Tensor& y) { return y + x; }, {{f32, {}}}); }),
      1000);
  EXPECT_THAT([&] { x[0].fill_(0); }, throws(ErrorKind::argument, "read-only"));
  const Tensor last_owner = from_blob(memory.data(), {memory.size()}, {.frozen = true}).clone();
  last_owner[0].fill_(7);
  EXPECT_EQ(last_owner.sum().item<float>(), (1 << 16) + 6);
  EXPECT_THAT(memory, Each(1));
}

TEST(FromBlob, IsNotWrittenThroughACloneThatOutlivesItInATrace) {
  const std::vector<float> memory(4, 1);
  Tensor weight = from_blob(memory.data(), {4});
  const auto body = [&](const Tensor& x) {
    const Tensor copy = std::exchange(weight, {}).clone();
    copy[0].fill_(9);
    return x + copy;
  };
  EXPECT_THAT(values(compile(body, {{f32, {4}}})({zeros({4})})[0]), ElementsAre(9, 1, 1, 1));
  EXPECT_THAT(memory, Each(1));
}

TEST(FromBlob, RefusesWhatItCannotRead) {
  alignas(4) std::array<std::uint8_t, 8> bytes = {0, 1, 2};
  EXPECT_THAT([&] { from_blob(&bytes[1], {1}, f32); }, throws(ErrorKind::argument, "aligned to 4"));
  EXPECT_THAT([&] { from_blob(bytes.data(), {3}, boolean); }, throws(ErrorKind::value, "0 or 1"));
  EXPECT_THAT([&] { from_blob(bytes.data(), {2}, {.strides = {-1}}); },
              throws(ErrorKind::shape, "negative"));
  EXPECT_THAT([&] { from_blob(bytes.data(), {2}, {.strides = {1, 1}}); },
              throws(ErrorKind::shape, "each size"));
  EXPECT_THAT([&] { from_blob(bytes.data(), {9}, {.strides = {INT64_MAX / 2}}); },
              throws(ErrorKind::bound));
  float* none = nullptr;
  EXPECT_THAT([&] { from_blob(none, {1}); }, throws(ErrorKind::argument, "null"));
  EXPECT_EQ(from_blob(none, {0, 3}).add_(1).sum().item<float>(), 0);
}

TEST(FromBlob, BadDataInAWriteLeavesTheMemoryAsItWas) {
  std::vector<float> memory = {1, 2};
  const Tensor x = from_blob(memory.data(), {2});
  EXPECT_THAT([&] { x.index_put_({longs({0, 5})}, 9); }, throws(ErrorKind::index));
  EXPECT_THAT(values(x), ElementsAre(1, 2));
}

TEST(Share, ConnectsATensorAndItsViewsButNotItsClones) {
  const Tensor x = floats({1, 2, 3, 4}).view({2, 2});
  const float* where = x.span<float>().data();
  const Blob column = share(x.select(1, 1));
  EXPECT_EQ(column.data.get(), where + 1);
  EXPECT_THAT(column.strides, ElementsAre(2));
  auto* data = static_cast<float*>(column.data.get());
  data[2] = 9;
  x[0].fill_(5);
  EXPECT_THAT(values(x), ElementsAre(5, 5, 3, 9));
  EXPECT_EQ(data[0], 5);

  const Tensor original = floats({1});
  *static_cast<float*>(share(original.clone()).data.get()) = 2;
  EXPECT_EQ(original.item<float>(), 1);
}

TEST(Span, ReadsInPlaceAndOutlivesWritesAndTheTensor) {
  Tensor x = arange(0, 4);
  const Span<std::int64_t> all = x.span<std::int64_t>();
  EXPECT_EQ(x.slice(0, 1).span<std::int64_t>().data(), all.data() + 1);
  EXPECT_EQ(x.bytes().size(), 32);
  EXPECT_THAT([&] { x.span<float>(); }, throws(ErrorKind::type, "i64[4]"));
  EXPECT_THAT([&] { x.slice(0, 0, 4, 2).bytes(); }, throws(ErrorKind::shape, "contiguous()"));
  x[0].fill_(7);
  EXPECT_EQ(x.span<std::int64_t>()[0], 7);
  x = {};
  EXPECT_THAT(std::vector(all.begin(), all.end()), ElementsAre(0, 1, 2, 3));
}

}  // namespace
}  // namespace lt::test
