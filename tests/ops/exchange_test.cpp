#include <array>
#include <atomic>
#include <thread>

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

TEST(FromBlob, EveryOperatorHasReadTheMemoryWhenItReturns) {
  using Use = std::function<Tensor(const Tensor&)>;
  const std::vector<Use> uses = {
      [](const Tensor& x) { return x.clone(); },
      [](const Tensor& x) { return x.to(f64); },
      [](const Tensor& x) { return x.transpose(0, 1).contiguous(); },
      [](const Tensor& x) { return x[1].expand({3, 2, -1}) * 2; },
      [](const Tensor& x) { return x.unfold(0, 3, 1).sum(-1); },
      [](const Tensor& x) { return cat({x, x, x, x, x}); },
      [](const Tensor& x) { return linear(ones({2, 8}), x); },
      [](const Tensor& x) { return embedding(x, longs({3, 1})); },
      [](const Tensor& x) { return index(x, {x > 0}); },
      [](const Tensor& x) { return nonzero(x); },
      [](const Tensor& x) { return unique(x).counts; },
      [](const Tensor& x) { return max(x, 1).indices; },
      [](const Tensor& x) { return linalg::svd(x.view({-1, 2, 8})).s; },
      [](const Tensor& x) { return ones({Dim::from((x[0][0] * 0 + 2).to(i64), 4)}); },
      [](const Tensor& x) { return zeros(x.shape()).copy_(x); },
      [](const Tensor& x) { return zeros({2, 8}).index_copy_(0, longs({1}), x.narrow(0, 2, 1)); }};
  Random random(1);
  // A small read is copied, and a large one may be evaluated instead.
  for (const std::int64_t rows : {4, 4096}) {
    const Tensor original = random_tensor(random, {rows, 8});
    for (std::size_t i = 0; i < uses.size(); ++i) {
      std::vector<float> memory = original.to_vector<float>();
      const Tensor result = uses[i](from_blob(memory.data(), {rows, 8}));
      std::ranges::fill(memory, -7);
      EXPECT_TRUE(matches(result, uses[i](original))) << "use " << i << " of " << rows << " rows";
    }
  }
}

TEST(FromBlob, ALookupInALargeTableCopiesNoneOfIt) {
  std::vector<float> memory(1 << 20, 3);
  const Tensor table = from_blob(memory.data(), {1 << 14, 64});
  Tensor rows;
  EXPECT_LT(extra_bytes([&] { rows = embedding(table.slice(0, 1), longs({7, 9})); }), 100'000);
  EXPECT_THAT(values(rows), Each(3));
  const Tensor bad = embedding(table, longs({-1}));
  EXPECT_THAT([&] { eval(bad); }, throws(ErrorKind::index));

  memory.resize(17 << 20);
  const auto refused = [&] {
    EXPECT_THAT([&] { embedding(from_blob(memory.data(), {17 << 14, 64}), longs({-1})); },
                throws(ErrorKind::index));
  };
  EXPECT_LT(extra_bytes(refused), 100'000);
}

TEST(FromBlob, TwoTensorsOverOneMemorySeeEachOthersWritesInOrder) {
  for (const std::int64_t n : {4, 100'000}) {
    std::vector<std::int32_t> memory = arange(0, n + 1).to_vector<std::int32_t>();
    const Tensor front = from_blob(memory.data(), {n});
    const Tensor back = from_blob(memory.data() + 1, {n});
    const Tensor before = front.sum();
    back.slice(0, 1).copy_(front.slice(0, 1));
    EXPECT_TRUE(matches(back.slice(0, 1), arange(1, n).to(i32)));
    EXPECT_EQ(before.item<std::int64_t>(), n * (n - 1) / 2);
  }
}

TEST(FromBlob, AWriteToABlockNeverStoresToTheGaps) {
  std::vector<float> matrix(std::size_t{256} * 64);
  const std::atomic_ref neighbour(matrix[(100 * 64) + 40]);
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    const Tensor left = from_blob(matrix.data(), {256, 32}, {.strides = {64, 1}});
    const Function bump = compile([](const Tensor& x) { x += 1; }, {{f32, left.shape()}});
    for (int i = 0; i < 100; ++i) {
      const Span<float> held = left[0].span<float>();
      left.fill_(1);
      left.narrow(0, 0, 0).fill_(2);
      left.index_put_({longs({1})}, 3);
      bump({left});
      EXPECT_THROW(left.copy_(index_select(ones({2, 32}), 0, arange(0, 256))), Error);
    }
    done = true;
  });
  int undone = 0;
  for (int turn = 0; !done; ++turn) {
    undone += neighbour.exchange(static_cast<float>((turn + 1) % 4096)) != turn % 4096 ? 1 : 0;
    std::this_thread::yield();
  }
  EXPECT_EQ(undone, 0);
  EXPECT_EQ(matrix[0] + matrix[64], 2 + 4);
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
  const Tensor pending = from_blob(&memory, {}, {.release = release, .frozen = true}) * 2;
  EXPECT_EQ(released, 0);
  EXPECT_EQ(pending.item<float>(), 4);
  EXPECT_EQ(released, 1);
  EXPECT_THROW(from_blob(&memory, {-1}, {.release = release}), Error);
  EXPECT_EQ(released, 2);
  const Tensor has_read = from_blob(&memory, {}, {.release = release}) * 2;
  EXPECT_EQ(released, 3);
  EXPECT_EQ(has_read.item<float>(), 4);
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
  EXPECT_THAT([&] { x.narrow(0, 0, 1).copy_(index_select(x, 0, longs({2}))); },
              throws(ErrorKind::index));
  EXPECT_THAT(memory, ElementsAre(1, 2));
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
