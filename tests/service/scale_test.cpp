// Long loops and deep graphs.

#include <pthread.h>

#include "support/tensors.h"

namespace lt::test {
namespace {

void on_small_stack(std::function<void()> action) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, std::size_t{256} << 10), 0);
  const auto start = [](void* call) -> void* {
    (*static_cast<std::function<void()>*>(call))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &action), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

Tensor counted_up(Tensor x, int steps) {
  for (int i = 0; i < steps; ++i) x = x + 1;
  return x;
}

TEST(DeepGraph, IsBuiltEvaluatedAndDroppedOnASmallStack) {
  on_small_stack([] { EXPECT_EQ(counted_up(zeros({2}), 100'000)[1].item<int>(), 100'000); });
}

TEST(DeepGraph, IsTracedWholeCompiledAndDroppedOnASmallStack) {
  // Each step is a constant and an addition.
  on_small_stack([] {
    const Function function =
        compile([](const Tensor& x) { return counted_up(x, 100'000); }, {{f32, {2}}});
    EXPECT_EQ(function({zeros({2})})[0][1].item<int>(), 100'000);
  });
}

}  // namespace
}  // namespace lt::test
