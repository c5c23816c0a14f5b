// Fails each allocation of an action in turn: alone, and with all that come after it.

#include <new>

#include "service/failing_new.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::ElementsAre;

class FailedAllocation : public testing::TestWithParam<bool> {
 protected:
  FailedAllocation() { set_pool_limit(0); }

  /// Returns whether it has succeeded all the same, as where a stable sort does without its buffer.
  template <class Action>
  bool attempt(const Action& action) {
    fail_allocation_after(turn_, GetParam());
    try {
      action();
    } catch (const Error& error) {
      reached_ = stop_failing();
      EXPECT_EQ(error.kind(), ErrorKind::memory) << error.what();
      ++errors_;
      return false;
    } catch (const std::bad_alloc&) {
      reached_ = stop_failing();
      EXPECT_TRUE(GetParam()) << "there was memory for an lt::Error, at allocation " << turn_;
      ++errors_;
      return false;
    }
    reached_ = stop_failing();
    return true;
  }

  /// `trial` calls `attempt` once, and must leave nothing behind.
  void for_each_allocation(const std::function<void()>& trial) {
    const auto growth = [&] {
      const std::int64_t before = live_allocations();
      trial();
      release_memory();
      return live_allocations() - before;
    };
    turn_ = std::numeric_limits<std::int64_t>::max();
    growth();
    turn_ = 0;
    for (reached_ = true; reached_ && !HasFailure(); ++turn_) {
      // Scratch memory and the report's entry for a line are made once. A leak comes every time.
      EXPECT_TRUE(growth() <= 0 || growth() <= 0 || growth() <= 0) << "at allocation " << turn_;
    }
    EXPECT_GT(errors_, 10);
  }

  std::vector<Tensor> body(const Tensor& x, const Tensor& cache) const {
    const Tensor y = relu(linear(x, weight_));
    cache[1].copy_(sum(y, 0));
    return {y.index({y > 2})};
  }

  Function compiled() const {
    return compile([&](const Tensor& x, const Tensor& cache) { return body(x, cache); }, specs_);
  }

  static Tensor fresh_cache() { return tensor(std::vector<float>(4), {2, 2}); }

  static void expect_right(const std::vector<Tensor>& results, const Tensor& cache) {
    EXPECT_THAT(values(results.at(0)), ElementsAre(3, 4));
    EXPECT_THAT(values(cache), ElementsAre(0, 0, 4, 6));
  }

  const Tensor x = tensor(std::vector<float>{1, 2, 3, 4}, {2, 2});

 private:
  const Tensor weight_ = tensor(std::vector<float>{1, 0, 0, 1}, {2, 2});
  const std::vector<Spec> specs_ = {{f32, {Dim::up_to(4), 2}}, {f32, {2, 2}}};
  std::int64_t turn_ = 0;
  std::int64_t errors_ = 0;
  bool reached_ = false;
};

TEST_P(FailedAllocation, InACompile) {
  for_each_allocation([&] {
    Function function;
    if (!attempt([&] { function = compiled(); })) function = compiled();
    const Tensor cache = fresh_cache();
    expect_right(function({x, cache}), cache);
  });
}

TEST_P(FailedAllocation, InACall) {
  for (const bool external : {false, true}) {
    for_each_allocation([&] {
      const Function function = compiled();
      std::vector<Tensor> arguments = {x, fresh_cache()};
      if (external) share(arguments[1]);
      std::vector<Tensor> results;
      if (!attempt([&] { results = function(arguments); })) {
        EXPECT_THAT(values(arguments[1]), testing::Each(0));
        results = function(arguments);
      }
      expect_right(results, arguments[1]);
    });
  }
}

TEST_P(FailedAllocation, InALazyEvaluation) {
  for_each_allocation([&] {
    const std::vector<Tensor> pending = {softmax(matmul(x, x) * 0, 1)};
    attempt([&] { eval(pending); });
    EXPECT_THAT(values(pending[0]), testing::Each(0.5));
  });
}

TEST_P(FailedAllocation, InALazyWrite) {
  for_each_allocation([&] {
    const Tensor cache = fresh_cache();
    const std::vector<Tensor> results = body(x, cache);
    const std::vector<Tensor> pending = {results[0], cache, cache.sum()};
    attempt([&] { eval(pending); });
    expect_right(results, cache);
  });
}

TEST_P(FailedAllocation, InALargeWriteThatIsNotSaved) {
  for_each_allocation([&] {
    const std::vector<Tensor> table = {tensor(std::vector<float>(20'000))};
    table[0].slice(0, 1) += 1;
    attempt([&] { eval(table); });
    EXPECT_EQ(table[0].sum().item<int>(), 19'999);
  });
}

INSTANTIATE_TEST_SUITE_P(AloneOrLasting, FailedAllocation, testing::Bool());

}  // namespace
}  // namespace lt::test
