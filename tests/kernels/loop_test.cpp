#include <hwy/highway.h>

#include <bit>
#include <cmath>
#include <limits>

#include "kernels/loop/loop_kernel.h"
#include "support/targets.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using kernels::EngineChoice;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// Every 4099th bit pattern, which covers all exponents, and the special values.
std::vector<float> float_sweep() {
  std::vector<float> sweep = {kInfinity, -kInfinity, kNan,   0.0F,   -0.0F,  1,
                              -1,        0x1p-149F,  88.72F, 88.73F, -103.9F};
  for (std::uint64_t bits = 1; bits <= UINT32_MAX; bits += 4099)
    sweep.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  return sweep;
}

double ulps_off(float got, double want) {
  const auto rounded = static_cast<float>(want);
  if (std::isnan(rounded) || std::isnan(got))
    return std::isnan(rounded) == std::isnan(got) ? 0 : kInfinity;
  if (std::isinf(rounded) || want == 0)
    return std::bit_cast<int>(got) == std::bit_cast<int>(rounded) ? 0 : kInfinity;
  return std::abs(got - want) / std::ldexp(1.0, std::max(std::ilogb(want), -126) - 23);
}

void expect_accurate(Tensor (*function)(const Input&), double (*exact)(double), double most_ulps) {
  const std::vector<float> sweep = float_sweep();
  const Tensor x = tensor(sweep);
  const Tensor result = function(x);
  const std::vector<float> got = result.to_vector<float>();
  for (std::size_t i = 0; i < sweep.size(); ++i) {
    if (const double error = ulps_off(got[i], exact(sweep[i])); error > most_ulps) {
      FAIL() << error << " ULP at " << sweep[i] << ", which gave " << got[i];
    }
  }
  for (const auto& [name, target] : engines()) {
    const runtime::TargetScope scope(target);
    EXPECT_TRUE(matches(function(x), result)) << name;
  }
}

TEST(LoopMath, Exp) { expect_accurate(exp, std::exp, 1.5); }
TEST(LoopMath, Log) { expect_accurate(log, std::log, 1.5); }
TEST(LoopMath, Tanh) { expect_accurate(tanh, std::tanh, 2); }
TEST(LoopMath, Erf) { expect_accurate(erf, std::erf, 2); }

TEST(LoopEngines, HalfTypesRoundToNearestEven) {
  const Tensor x = floats({1 + 0x1p-11F, 1 + 0x3p-11F, 65519, 65520, 0x1p-25F, 0x3p-25F,
                           1 + 0x1p-8F, 1 + 0x3p-8F, kNan});
  for (const auto& [name, target] : engines()) {
    const runtime::TargetScope scope(target);
    EXPECT_TRUE(matches(x.to(f16).to(f32), floats({1, 1 + 0x1p-9F, 65504, kInfinity, 0, 0x1p-23F,
                                                   1 + 0x1p-8F, 1 + 0x3p-8F, kNan})))
        << name;
    EXPECT_TRUE(matches(x.to(bf16).to(f32),
                        floats({1, 1, 65536, 65536, 0x1p-25F, 0x3p-25F, 1, 1 + 0x1p-6F, kNan})))
        << name;
  }
}

TEST(LoopEngines, EveryHighwayTargetGivesTheSameBits) {
  const Tensor x = tensor(float_sweep()).slice(0, {}, {}, 37).contiguous();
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

#ifdef __x86_64__
TEST(LoopEngines, TheJitIsUsedWhereTheProcessorAllows) {
  const bool able = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  EXPECT_EQ(kernels::LoopKernel(copying(f32).c_form(), EngineChoice::jit_widest).is_jitted(), able);
  EXPECT_FALSE(kernels::LoopKernel(copying(f32).c_form(), EngineChoice::portable).is_jitted());
}
#endif

}  // namespace
}  // namespace lt::test
