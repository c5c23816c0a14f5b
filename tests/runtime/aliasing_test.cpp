// Random views and writes, against a model that is nothing but arrays of positions.

#include <memory>
#include <numeric>

#include "support/tensors.h"

namespace lt::test {
namespace {

/// A tensor of rank 2 and its model: where each of its elements lies in a shared array.
struct Pair {
  Tensor tensor;
  std::shared_ptr<std::vector<std::int32_t>> storage;
  std::vector<std::vector<std::size_t>> positions;

  std::vector<std::int32_t> elements() const {
    std::vector<std::int32_t> list;
    for (const auto& row : positions) {
      for (const std::size_t position : row) list.push_back((*storage)[position]);
    }
    return list;
  }

  void assign(const std::vector<std::int32_t>& list) const {
    auto next = list.begin();
    for (const auto& row : positions) {
      for (const std::size_t position : row) (*storage)[position] = *next++;
    }
  }
};

Pair fresh(const Tensor& tensor, std::vector<std::int32_t> elements) {
  Pair pair{tensor, std::make_shared<std::vector<std::int32_t>>(std::move(elements)), {}};
  for (std::int64_t i = 0; i < tensor.size(0); ++i) {
    auto& row = pair.positions.emplace_back(tensor.size(1));
    std::iota(row.begin(), row.end(), i * tensor.size(1));
  }
  return pair;
}

Pair transposed(const Pair& x) {
  Pair result{x.tensor.transpose(0, 1), x.storage, {}};
  result.positions.resize(x.positions[0].size());
  for (const auto& row : x.positions) {
    for (std::size_t j = 0; j < row.size(); ++j) result.positions[j].push_back(row[j]);
  }
  return result;
}

Pair some_rows(Random& random, const Pair& x, std::int64_t count) {
  const std::int64_t step = 2 * count - 1 <= x.tensor.size(0) ? between(random, 1, 2) : 1;
  const std::int64_t start = between(random, 0, x.tensor.size(0) - 1 - ((count - 1) * step));
  Pair result{x.tensor.slice(0, start, start + ((count - 1) * step) + 1, step), x.storage, {}};
  for (std::int64_t i = 0; i < count; ++i)
    result.positions.push_back(x.positions[start + (i * step)]);
  return result;
}

Pair block(Random& random, const Pair& x, std::int64_t rows, std::int64_t columns) {
  return transposed(some_rows(random, transposed(some_rows(random, x, rows)), columns));
}

void take_step(Random& random, std::vector<Pair>& pool) {
  const Pair x = pool[random() % pool.size()];
  const Pair y = pool[random() % pool.size()];
  const std::int64_t rows = between(random, 1, std::min(x.tensor.size(0), y.tensor.size(0)));
  const std::int64_t columns = between(random, 1, std::min(x.tensor.size(1), y.tensor.size(1)));
  const Pair a = random() % 4 == 0 ? x : block(random, x, rows, columns);
  const Pair b = a.positions.size() == x.positions.size() && a.tensor.sizes() == x.tensor.sizes()
                     ? x
                     : block(random, y, rows, columns);
  std::vector<std::int32_t> sums = a.elements();
  std::ranges::transform(sums, b.elements(), sums.begin(), std::plus());
  switch (random() % 8) {
    case 0: return pool.push_back(transposed(x));
    case 1: return pool.push_back(a);
    case 2: return pool.push_back(fresh(a.tensor + b.tensor, sums));
    case 3: return pool.push_back(fresh(a.tensor.clone(), a.elements()));
    case 4: a.tensor.copy_(b.tensor); return a.assign(b.elements());
    case 5: ASSERT_EQ(x.tensor.to_vector<std::int32_t>(), x.elements()); return;
    case 6:
      return pool.size() > 1 ? static_cast<void>(pool.erase(
                                   pool.begin() + between(random, 0, std::ssize(pool) - 1)))
                             : void();
    default: a.tensor += b.tensor; return a.assign(sums);
  }
}

void run_random_program(Random& random, const Shape& shape, int steps) {
  std::vector<Pair> pool;
  {
    const Tensor start = random_tensor(random, shape, i32);
    pool.push_back(fresh(start, start.to_vector<std::int32_t>()));
  }
  for (int step = 0; step < steps; ++step) take_step(random, pool);
  for (const Pair& pair : pool)
    EXPECT_TRUE(pair.tensor.to_vector<std::int32_t>() == pair.elements());
}

TEST(Aliasing, RandomViewsAndWritesMatchPlainArrays) {
  for (std::uint64_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    run_random_program(random, {between(random, 1, 9), between(random, 1, 20)}, 24);
  }
}

TEST(Aliasing, AndSoTheyDoOnMillionsOfElementsAndSeveralThreads) {
  const Threads several(3);
  Random random(5);
  for (const Shape& shape : {Shape{1500, 1401}, Shape{301, 517}, Shape{3, 70001}})
    run_random_program(random, shape, 16);
}

TEST(Aliasing, AnIndexedWriteCostsNoCopyAndABadOneChangesNothing) {
  const Tensor table = zeros({4096, 1024});
  eval(table);
  const auto write_rows = [&] {
    for (int i = 0; i < 20; ++i) eval(table.index_copy_(0, longs({i}), full({1, 1024}, i, f32)));
  };
  EXPECT_EQ(counted(&Metrics::compiles, [&] { EXPECT_LT(extra_bytes(write_rows), 1 << 20); }), 1);
  const Function put = compile([](const Tensor& x, const Tensor& row) { x.index_put_({row}, -1); },
                               {{f32, table.shape()}, {i64, {1}}});
  EXPECT_THAT(error_from(ErrorKind::index, [&] { put({table, longs({4096})}); }),
              testing::HasSubstr("got 4096"));
  EXPECT_LT(extra_bytes([&] { put({table, longs({-4095})}); }), 1 << 20);
  EXPECT_THAT(values(table.select(1, 5).slice(0, 0, 4)), testing::ElementsAre(0, -1, 2, 3));
}

TEST(Aliasing, ASmallWriteCostsNoCopyAndOneCompile) {
  const Tensor table = zeros({4096, 1024});
  const Tensor row = floats(std::vector<float>(1024, 1));
  eval(table);
  const auto write_rows = [&] {
    for (int i = 0; i < 50; ++i) {
      const Tensor seen = table[i + 1].clone();
      table[i + 1] += row * i;
      eval(table, seen);
    }
  };
  EXPECT_EQ(counted(&Metrics::compiles, [&] { EXPECT_LT(extra_bytes(write_rows), 1 << 20); }), 1);
  EXPECT_EQ(table[50][7].item<float>(), 49);
}

TEST(Aliasing, MovingARowOrFillingMaskedRowsCostsNoCopy) {
  const Tensor table = ones({4096, 1024});
  eval(table);
  {
    const Tensor row = table[5].clone();
    table.index_put_({longs({5})}, 0);
    table.index_put_({longs({6})}, row * 2);
    table.index_copy_(0, longs({7}), row.unsqueeze(0));
  }
  EXPECT_LT(extra_bytes([&] { eval(table); }), 1 << 20);
  EXPECT_LT(extra_bytes([&] { eval(table.index_put_({arange(0, 4096) == 8}, 3)); }), 1 << 20);
  EXPECT_THAT(values(table.select(1, 9).slice(0, 5, 9)), testing::ElementsAre(0, 2, 1, 3));
}

TEST(Aliasing, WritingThroughAViewThatOverlapsItselfThrows) {
  const Tensor x = floats({1, 2});
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { x.expand({3, 2}).add_(1); }),
              testing::HasSubstr("add_: "));
  EXPECT_THAT(values(x.expand({3, 2})[1].add_(1)), testing::ElementsAre(2, 3));
  const Tensor y = zeros({9}, i64);
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { y.unfold(0, 3, 2).fill_(1); }),
              testing::HasSubstr("several places"));
  y.as_strided({3, 2}, {2, 3}).copy_(arange(1, 7).view({3, 2}));  // Interleaved, but apart.
  EXPECT_THAT(values(y), testing::ElementsAre(1, 0, 3, 2, 5, 4, 0, 6, 0));
}

}  // namespace
}  // namespace lt::test
