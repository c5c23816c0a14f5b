#include <cmath>
#include <csignal>
#include <thread>

#include "distributed/ranks.h"

namespace lt::test {
namespace {

TEST_F(Ranks, ReduceEveryType) {
  for (const DType type : {boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64}) {
    const Tensor all = data_of_all({3, 5}, type).transpose(1, 2);
    const auto reduce = [&](const Tensors& x) {
      const Tensor view = x[0].t();
      return Tensors{all_reduce(view, world), all_reduce(view, world, ReduceOp::min),
                     all_reduce(view, world, ReduceOp::max), broadcast(view, last, world)};
    };
    for (const Tensors& got : both_ways(reduce, {data_of(rank, {3, 5}, type)})) {
      EXPECT_TRUE(matches(got[0], all.sum(0).to(type), is_floating(type) ? 1e-6 : 0)) << type;
      EXPECT_TRUE(matches(got[1], amin(all, 0))) << type;
      EXPECT_TRUE(matches(got[2], amax(all, 0))) << type;
      EXPECT_TRUE(matches(got[3], all[last])) << type;
    }
  }
  EXPECT_TRUE(std::isnan(
      all_reduce(full({}, rank == last ? NAN : 1.0), world, ReduceOp::max).item<float>()));
}

TEST_F(Ranks, ReduceListsInBucketsToTheSameBits) {
  const std::vector<Shape> shapes = {{3}, {600'001}, {}, {100'000}, {0, 4}, {7, 2}, {120'000}};
  Tensors own;
  for (std::size_t i = 0; i < 3 * shapes.size(); ++i)
    own.push_back(data_of(rank, shapes[i % 7], i % 3 == 0 ? f64 : f32));
  const auto reduce = [&](const Tensors& x) { return all_reduce(x, world, ReduceOp::mean); };
  for (const Tensors& got : both_ways(reduce, own)) {
    const Tensors first = broadcast(got, 0, world);
    for (std::size_t i = 0; i < own.size(); ++i) {
      EXPECT_TRUE(matches(got[i], data_of_all(own[i].shape(), own[i].dtype()).mean(0), 1e-6)) << i;
      EXPECT_TRUE(matches(got[i], first[i])) << i;
    }
  }
}

TEST_F(Ranks, GatherAndScatterUnevenAndEmptyShards) {
  Tensors shards;
  for (int owner = 0; owner < size; ++owner) shards.push_back(data_of(owner, {2 * owner, 3}));
  const auto gather = [&](const Tensor& x) { return all_gather(x, world); };
  EXPECT_TRUE(matches(gather(shards[rank]), cat(shards)));
  EXPECT_TRUE(matches(compile(gather, {{f32, {Dim::any(), 3}}})({shards[rank]})[0], cat(shards)));
  EXPECT_TRUE(matches(gather(full({}, rank)), arange(size)));
  EXPECT_EQ(compile(gather, {{f32, {2, 3}}}).results()[0].shape[0].value(), 2 * size);

  const auto scatter = [&](const Tensor& x) { return reduce_scatter(x, world); };
  const Function compiled = compile(scatter, {{f32, {Dim::any(), 3}}});
  for (const std::int64_t rows : {0, 1, 6, 7}) {
    const std::int64_t first = (rank * (rows / size)) + std::min<std::int64_t>(rank, rows % size);
    const Tensor want = data_of_all({rows, 3}).sum(0).narrow(
        0, first, (rows / size) + (rank < rows % size ? 1 : 0));
    EXPECT_TRUE(matches(scatter(data_of(rank, {rows, 3})), want, 1e-6)) << rows;
    EXPECT_TRUE(matches(compiled({data_of(rank, {rows, 3})})[0], want, 1e-6)) << rows;
  }
}

TEST_F(Ranks, RunCollectivesThatAreEqualConstantOrUnread) {
  // Only rank 0's second one is no copy of its first, and only that rank reads any.
  const auto body = [&](const Tensors& x) {
    const Tensor first = all_reduce(x[0], world);
    const Tensor second = all_reduce(rank == 0 ? x[0] * 3 : x[0], world);
    const Tensor constant = all_reduce(ones({2}), world);
    all_reduce(zeros({0}), world);
    return rank == 0 ? Tensors{constant + second - first} : Tensors{};
  };
  for (const Tensors& got : both_ways(body, {ones({2})})) {
    if (rank != 0) continue;
    EXPECT_TRUE(matches(got[0], full({2}, size + 2.0)));
  }
  // One rank compiles what the others do lazily.
  rank == last ? compile(body, {{f32, {2}}})({ones({2})}) : body({ones({2})});
}

TEST_F(Ranks, RunCollectivesInBodies) {
  const auto body = [&](const Tensors& x) {
    return while_loop([&](const Tensor& y) { return all_reduce(y, world, ReduceOp::max) < 20; },
                      [&](const Tensor& y) { return y + all_reduce(ones({}), world); }, x);
  };
  const int turns = (20 - last + size - 1) / size;
  for (const Tensors& got : both_ways(body, {full({}, static_cast<double>(rank))}))
    EXPECT_EQ(got[0].item<float>(), rank + (turns * size));
}

TEST_F(Ranks, WaitBeforeAnOperandIsOverwritten) {
  const auto body = [&](const Tensor& x) {
    const Tensor total = all_reduce(x, world);
    x.narrow(0, 0, 200'000).fill_(100);
    return total;
  };
  const Tensor x = data_of(rank, {400'000});
  const Function f = compile(body, specs_of({x}));
  if (rank == last) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_TRUE(matches(f({x})[0], data_of_all({400'000}).sum(0), 1e-6));
}

TEST_F(Ranks, ReduceTensorsOfADevice) {
  const Device device = load_driver(LT_SAMPLE_DRIVER).at(0);
  const auto body = [&](const Tensor& x) { return all_reduce(x + 1, world) * 2; };
  const Tensor x = ones({3}).to(device);
  for (const Tensor& got : {body(x), compile(body, specs_of({x}), {.device = device})({x})[0]}) {
    EXPECT_EQ(got.device(), device);
    EXPECT_TRUE(matches(got.to(Device()), full({3}, 4.0 * size)));
  }
}

TEST_F(Ranks, ShareTheCoresAndLeaveSignalsAlone) {
  EXPECT_LE(num_threads() * size, std::max<int>(size, std::thread::hardware_concurrency()));
  struct sigaction action{};
  sigaction(SIGABRT, nullptr, &action);
  EXPECT_EQ(action.sa_handler, SIG_DFL);
}

}  // namespace
}  // namespace lt::test
