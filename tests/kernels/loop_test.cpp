#include <hwy/highway.h>

#include <cmath>
#include <limits>

#include "base/half.h"
#include "kernels/loop/loop_kernel.h"
#include "support/targets.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using kernels::EngineChoice;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// Each number of a half type, the midpoint to the next, and the floats on either side of that.
void expect_nearest_even(DType type, float (*widen)(std::uint16_t), int last_finite) {
  std::vector<float> inputs = {kNan, kInfinity};
  std::vector<float> wanted = inputs;
  for (int bits = 0; bits <= last_finite; ++bits) {
    const float below = widen(bits);
    const float above = widen(bits + 1);
    const float middle =
        below + ((bits == last_finite ? below - widen(bits - 1) : above - below) / 2);
    inputs.insert(inputs.end(), {-below, std::nextafter(middle, 0.0F), middle,
                                 std::nextafter(middle, kInfinity)});
    wanted.insert(wanted.end(), {-below, below, bits % 2 == 0 ? below : above, above});
  }
  const Tensor x = tensor(inputs);
  const auto rounded = [&] {
    return compile([&](const Tensor& v) { return v.to(type).to(f32); }, {{f32, x.shape()}})({x})[0];
  };
  for (const auto& [name, target] : engines()) {
    const runtime::TargetScope scope(target);
    EXPECT_TRUE(matches(rounded(), tensor(wanted))) << name;
  }
  const runtime::TargetScope scope(engines()[0].target);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_TRUE(matches(rounded(), tensor(wanted))) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(LoopEngines, HalfTypesRoundToNearestEven) {
  EXPECT_EQ(f16_to_float(1), 0x1p-24F);
  EXPECT_EQ(f16_to_float(0x7BFF), 65504);
  expect_nearest_even(f16, f16_to_float, 0x7BFF);
  expect_nearest_even(bf16, bf16_to_float, 0x7F7F);
}

TEST(LoopEngines, EveryHighwayTargetGivesTheSameBits) {
  const Tensor x = tensor(float_sweep(150001));
  const auto body = [](const Tensor& v) {
    return std::vector{erf(v) + round(v), v.to(f16), v.to(bf16).to(i16), v.to(i64) % 7,
                       maximum(v, 2).to(f64)};
  };
  const std::vector<Tensor> want = compile(body, {{f32, x.shape()}})({x});
  const runtime::TargetScope scope(engines()[0].target);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const std::vector<Tensor> got = compile(body, {{f32, x.shape()}})({x});
    hwy::SetSupportedTargetsForTest(0);
    for (std::size_t i = 0; i < got.size(); ++i)
      EXPECT_TRUE(matches(got[i], want[i])) << hwy::TargetName(target) << ' ' << i;
  }
}

TEST(LoopEngines, MoreLiveValuesThanRegistersSpill) {
  Random random(3);
  const Tensor x = random_tensor(random, {5, 77});
  const auto crowded = [&] {
    std::vector<Tensor> terms = {x};
    for (int i = 0; i < 36; ++i) terms.push_back(terms.back() * terms.front() - 0.5);
    Tensor total = terms.back();
    for (const Tensor& term : terms) total = maximum(total, 0) + term;
    return total - amax(total, 0);
  };
  const runtime::TargetScope plain(reference_target());
  const Tensor want = crowded();
  eval(want);
  for (const auto& [name, target] : engines()) {
    const runtime::TargetScope scope(target);
    EXPECT_TRUE(matches(crowded(), want)) << name;
  }
}

TEST(LoopEngines, LongSumsStayAccurate) {
  const Tensor tenths = full({1 << 22, 2}, 0.1F) + floats({0, 0});
  eval(tenths);
  for (const auto& [name, target] : engines()) {
    const runtime::TargetScope scope(target);
    EXPECT_NEAR(mean(tenths).item<double>(), 0.1, 1e-6) << name;
    EXPECT_NEAR(mean(tenths, 0)[1].item<double>(), 0.1, 1e-6) << name;
  }
}

TEST(LoopEngines, MaximaPassNanOnFromAnyLane) {
  for (const auto& [name, target] : engines()) {
    const runtime::TargetScope scope(target);
    const Tensor index = arange(0, 75);
    const Tensor x = where(index.unsqueeze(1) == index, kNan, index.to(f32));
    eval(x);
    EXPECT_TRUE(all(isnan(amax(x, 1)) & isnan(amin(x, 0))).item<bool>()) << name;
  }
}

/// Copies `arguments[0]` elements from buffer 0 to buffer 1.
ir::LoopProgram copying(DType type) {
  ir::LoopProgram program;
  program.extents = {{0, 0}};
  program.forms = {ir::known(1), ir::known(0)};
  program.instructions = {ir::instruction(LT_OP_LOAD, type),
                          ir::instruction(LT_OP_STORE, type, LT_NONE, 0)};
  for (int i = 0; i < 2; ++i) {
    program.instructions[i].buffer = i;
    program.instructions[i].form = 0;
  }
  return program;
}

TEST(LoopEngines, ATailWritesNothingPastItsEnd) {
  for (const EngineChoice engine :
       {EngineChoice::portable, EngineChoice::jit_avx2, EngineChoice::jit_widest}) {
    for (const DType type : {boolean, u8, i8, i16, bf16, f32, i64}) {
      const kernels::LoopKernel kernel(copying(type).c_form(), engine);
      for (std::int64_t count = 0; count < 90; ++count) {
        std::vector<std::byte> from(count * size_of(type), std::byte{1});
        std::vector<std::byte> to(from.size() + 64, std::byte{0xEE});
        kernel.run({std::array{from.data(), to.data()}, std::array{count}}, 1);
        from.resize(to.size(), std::byte{0xEE});
        ASSERT_EQ(to, from) << type << ' ' << count;
      }
    }
  }
}

TEST(LoopEngines, AGatherMayHaveOnePredicateForAllLanes) {
  ir::LoopProgram program;
  program.extents = {ir::known(3)};
  program.forms = {ir::known(0), ir::known(0), ir::known(1), ir::known(0)};
  program.instructions = {ir::instruction(LT_OP_LOAD, boolean), ir::instruction(LT_OP_LOAD, i64),
                          ir::instruction(LT_OP_LOAD, f32, 1),
                          ir::instruction(LT_OP_STORE, f32, LT_NONE, 2)};
  for (int i = 0; i < 4; ++i) {
    program.instructions[i].buffer = i;
    program.instructions[i].form = i % 2;
  }
  program.instructions[2].predicate = 0;
  for (const EngineChoice engine :
       {EngineChoice::portable, EngineChoice::jit_avx2, EngineChoice::jit_widest}) {
    for (bool active : {true, false}) {
      std::array<std::int64_t, 3> positions = {2, 0, 1};
      std::array<float, 3> table = {10, 11, 12};
      std::array<float, 3> out = table;
      const auto bytes = [](auto& object) { return reinterpret_cast<std::byte*>(&object); };
      kernels::LoopKernel(program.c_form(), engine)
          .run({std::array{bytes(active), bytes(positions), bytes(table), bytes(out)}, {}}, 1);
      EXPECT_EQ(out, (active ? std::array<float, 3>{12, 10, 11} : std::array<float, 3>{}));
    }
  }
}

#ifdef __x86_64__
TEST(LoopEngines, TheJitIsUsedWhereTheProcessorAllows) {
  const bool able = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  EXPECT_EQ(kernels::LoopKernel(copying(f32).c_form(), EngineChoice::jit_widest).is_jitted(), able);
  EXPECT_FALSE(kernels::LoopKernel(copying(f32).c_form(), EngineChoice::portable).is_jitted());
}
#endif

}  // namespace
}  // namespace lt::test
