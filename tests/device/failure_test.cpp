// A driver that fails gives a clear error, loses nothing, and can be used again.

#include <cstdint>
#include <ostream>
#include <tuple>

#include "device/drivers.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using test_files::throws;

/// All that a failure could leave behind.
auto holdings(const Mock& mock) {
  return std::tuple(mock->live_buffers.load(), mock->live_kernels.load(), metrics().device_bytes,
                    metrics().live_bytes);
}

/// Has a weight, a primitive, loops, a check of data and a fallback.
Tensor model(const Tensor& x, const Tensor& weight) {
  const Tensor y = matmul(x + 1, weight);
  const Tensor whole = (abs(y) + 1).to(i32);
  return cumsum(y, 1) * div(whole, whole, Rounding::trunc);
}

struct Fault {
  const char* name;
  MockCall MockState::* call;
  lt_result result;

  ErrorKind kind() const { return result == LT_FAILED ? ErrorKind::device : ErrorKind::memory; }
  friend std::ostream& operator<<(std::ostream& out, const Fault& fault) {
    return out << fault.name;
  }
};

class Failure : public testing::TestWithParam<Fault> {
 protected:
  MockCall& call() const { return mock.operator->()->*GetParam().call; }

  Tensor compiled_and_called() const {
    const Function function = compile([&](const Tensor& a) { return model(a, weight); },
                                      {Spec{f32, {Dim::up_to(4), 2}}}, {.device = device});
    return on(Device(), function({x}).at(0));
  }

  Mock mock;
  Device device = mock.load();
  Tensor x = floats({1, 2, 3, 4}).view({2, 2});
  Tensor weight = floats({1, 0, -1, 2}).view({2, 2});
  Tensor expected = floats({-1, 5, -1, 9}).view({2, 2});
};

TEST_P(Failure, AtEachCallOfACompiledFunctionIsAnErrorAndLeaksNothing) {
  // The first time fills lt's caches, so that the second is like all later ones.
  compiled_and_called();
  const std::int64_t first = call().count;
  compiled_and_called();
  const std::int64_t calls = call().count - first;
  ASSERT_GT(calls, 0);

  for (std::int64_t successes = 0; successes < calls; ++successes) {
    SCOPED_TRACE(successes);
    const auto before = holdings(mock);
    call().fail_after(successes, GetParam().result);
    EXPECT_THAT([&] { compiled_and_called(); },
                throws(GetParam().kind(), device.name(), mock_complaint));
    EXPECT_EQ(holdings(mock), before);
  }
  EXPECT_TRUE(cpu_works());
  EXPECT_TRUE(matches(compiled_and_called(), expected));
}

TEST_P(Failure, LeavesLazyTensorsReadyForAnotherTry) {
  {
    const Tensor y = model(x.to(device), weight.to(device));
    call().fail_after(0, GetParam().result);
    EXPECT_THAT([&] { values(y); }, throws(GetParam().kind(), device.name(), mock_complaint));
    EXPECT_TRUE(cpu_works());
    EXPECT_EQ(values(y), values(expected));
  }
  EXPECT_EQ(mock->live_buffers, 0);
}

INSTANTIATE_TEST_SUITE_P(Of, Failure,
                         testing::Values(Fault{"allocate", &MockState::allocate, LT_OUT_OF_MEMORY},
                                         Fault{"compile", &MockState::compile, LT_FAILED},
                                         Fault{"upload", &MockState::upload, LT_FAILED},
                                         Fault{"launch", &MockState::launch, LT_FAILED},
                                         Fault{"launch_for_memory", &MockState::launch,
                                               LT_OUT_OF_MEMORY},
                                         Fault{"download", &MockState::download, LT_FAILED},
                                         Fault{"synchronize", &MockState::synchronize, LT_FAILED}),
                         testing::PrintToStringParamName());

TEST(BadDataOnADevice, UndoesTheWritesBeforeItAndDropsARefusedOne) {
  const Device device = sample_device();
  const auto body = [](const Tensor& store, const Tensor& row) {
    store.select(1, 1) += 1;
    store.index_put_({row * 0}, 7);
    return index_select(store, 0, row);
  };
  const Tensor store = on(device, ones({100, 2}));
  const Tensor beyond = on(device, longs({100}));
  const auto first_rows = [&] { return values(store.narrow(0, 0, 2)); };
  const Function function = compile(body, {{f32, {100, 2}}, {i64, {1}}}, {.device = device});
  EXPECT_THAT([&] { function({store, beyond}); }, throws(ErrorKind::index));
  EXPECT_THAT(first_rows(), testing::Each(1));
  EXPECT_THAT([&] { eval(body(store, beyond)); }, throws(ErrorKind::index));
  EXPECT_THAT(first_rows(), testing::ElementsAre(7, 7, 1, 2));
  store.index_put_({beyond}, 9);
  EXPECT_THAT([&] { eval(store); }, throws(ErrorKind::index));
  EXPECT_THAT(first_rows(), testing::ElementsAre(7, 7, 1, 2));
}

TEST(ADeviceThatFailsInAWrite, LeavesTheOldElementsOrATensorThatThrows) {
  const Mock mock;
  const Device device = mock.load();
  const Function bump =
      compile([](const Tensor& x) { x[0] += 1, x[1] += 1; }, {{f32, {3}}}, {.device = device});
  const Tensor x = on(device, floats({1, 2, 3}));
  mock->launch.fail_after(1);
  EXPECT_THAT([&] { bump({x}); }, throws(ErrorKind::device));
  EXPECT_THAT(values(x), testing::ElementsAre(1, 2, 3));
  mock->synchronize.fail_after(0);
  EXPECT_THAT([&] { bump({x}); }, throws(ErrorKind::device));
  EXPECT_THAT([&] { values(x); }, throws(ErrorKind::value, "lost"));
  EXPECT_THAT(values(x.fill_(4)), testing::Each(4));
}

TEST(IndexedSumsOnADevice, OfHalfTypesAreRoundedOnce) {
  const Device device = sample_device();
  const Tensor sums = index_add(on(device, zeros({1}, bf16)), 0, on(device, zeros({1000}, i64)),
                                on(device, ones({1000}, bf16)));
  EXPECT_EQ(sums.item<int>(), 1000);
}

TEST(DeviceMemory, RunsOutAndIsUsableAgain) {
  const Mock mock;
  const Device device = mock.load();
  const Function spread =
      compile([](const Tensor& x) { return (x + 1).unsqueeze(1) * ones({1 << 20}); },
              {Spec{f32, {Dim::up_to(1000)}}}, {.device = device});
  const Tensor few = on(device, floats({1}));
  const Tensor many = on(device, floats(std::vector<float>(1000)));
  const auto before = holdings(mock);
  EXPECT_THAT([&] { spread({many}); }, throws(ErrorKind::memory, device.name(), "arena"));
  EXPECT_EQ(holdings(mock), before);
  EXPECT_TRUE(cpu_works());
  EXPECT_EQ(sum(spread({few}).at(0)).item<float>(), 2 << 20);
}

TEST(DeviceMemory, IsCountedAndGivenBackWithItsTensors) {
  const Device device = sample_device();
  const std::int64_t before = metrics().device_bytes;
  const Tensor block = on(Device(), ones({25 << 20}));
  std::vector<Tensor> held = {on(device, block), on(device, block + 1)};
  EXPECT_GE(metrics().device_bytes - before, 200 << 20);
  EXPECT_THAT([&] { on(device, block + 2); }, throws(ErrorKind::memory, "sample:0"));
  held.erase(held.begin());
  held.push_back(on(device, block + 2));
  EXPECT_EQ(held[0][-1].item<float>(), 2);
  EXPECT_EQ(held[1][-1].item<float>(), 3);
  held.clear();
  EXPECT_EQ(metrics().device_bytes, before);
}

TEST(DifferentDevices, AreAnErrorThatNamesBoth) {
  const Mock mock;
  const Tensor here = floats({1, 2});
  const Tensor there = on(sample_device(), here);
  const Tensor elsewhere = on(mock.load(), here);
  const auto before = holdings(mock);
  EXPECT_THAT([&] { return there + here; },
              throws(ErrorKind::device, "add", "sample:0", "cpu", "failure_test.cpp"));
  EXPECT_THAT([&] { matmul(there, elsewhere); },
              throws(ErrorKind::device, "matmul", "sample:0", mock.name()));
  EXPECT_THAT([&] { cat({here, elsewhere}); }, throws(ErrorKind::device, "cat", mock.name()));
  EXPECT_THAT([&] { here.add_(there); }, throws(ErrorKind::device, "add_", "sample:0"));
  EXPECT_THAT([&] { index_select(there, 0, longs({0})); }, throws(ErrorKind::device, "cpu"));
  EXPECT_EQ(holdings(mock), before);
  EXPECT_TRUE(matches(here, floats({1, 2})));
}

}  // namespace
}  // namespace lt::test
