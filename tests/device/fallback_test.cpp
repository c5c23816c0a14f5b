// What the sample device does not take runs on the CPU, and `examine` says so beforehand.

#include <cstdint>
#include <string>
#include <vector>

#include "device/drivers.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using test_files::throws;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

auto of(const std::string& operation) { return Field(&Fallback::operation, operation); }

class Fallbacks : public testing::Test {
 protected:
  static std::vector<Tensor> model(const Tensor& x, const Tensor& start) {
    const Tensor rolled = roll(tanh(x), 1, 0);
    const Tensor window = dynamic_slice(rolled, 0, start, 3);
    const Tensor singular = linalg::svd(matmul(window.transpose(0, 1), window) + eye(3)).s;
    return {softmax(singular, 0), nonzero(rolled > 0), window};
  }

  std::vector<Tensor> arguments(std::int64_t rows, std::int64_t start) {
    return {random_tensor(random, {rows, 3}), longs({start})[0]};
  }

  Device device = sample_device();
  Random random{1};
  std::vector<Spec> specs = {{f32, {Dim::between(3, 16, "rows"), 3}}, {i64, {}}};
};

TEST_F(Fallbacks, GiveTheCpusAnswers) {
  const Function reference = compile(model, specs);
  const Function function = compile(model, specs, {.device = device});
  for (const std::int64_t rows : {3, 7, 16}) {
    const std::vector<Tensor> in = arguments(rows, rows / 2 - 1);
    const std::vector<Tensor> want = reference(in);
    const std::vector<Tensor> got = function(in);
    for (std::size_t i = 0; i < want.size(); ++i) {
      EXPECT_EQ(got.at(i).device(), device);
      EXPECT_TRUE(matches(got[i].to(Device()), want[i], 1e-5)) << rows << " rows, result " << i;
    }
    EXPECT_EQ(got[1].dtype(), i64);
  }
}

TEST_F(Fallbacks, HappenInLazyCodeTooAndAreCountedOnEachRun) {
  for (int run = 0; run < 2; ++run) {
    const Tensor places = nonzero(on(device, floats({0, 3, 0, 5})));
    EXPECT_EQ(counted(&Metrics::fallbacks, [&] { eval(places); }), 1);
    EXPECT_EQ(places.device(), device);
    EXPECT_TRUE(matches(places.to(Device()), longs({1, 3}).view({2, 1})));
  }
}

TEST_F(Fallbacks, AreCountedAsExamineForetells) {
  const Examination foretold = examine(model, specs, device);
  EXPECT_THAT(foretold.fallbacks, testing::UnorderedElementsAre(of("roll"), of("dynamic_slice"),
                                                                of("linalg::svd"), of("nonzero")));
  const Function function = compile(model, specs, {.device = device});
  for (const std::int64_t rows : {3, 9}) {
    std::vector<Tensor> in = arguments(rows, 0);
    for (Tensor& argument : in) argument = on(device, argument);
    const Metrics before = metrics();
    function(in);
    EXPECT_EQ(metrics().fallbacks - before.fallbacks, foretold.fallbacks.size());
    EXPECT_EQ(metrics().transfers - before.transfers, foretold.transfers.size());
  }
}

TEST_F(Fallbacks, AreExplainedWithOperatorPlaceAndReason) {
  const int line = __LINE__ + 2;
  const auto body = [](const Tensor& x, const Tensor& start) {
    const Tensor window = dynamic_slice(x, 0, start, 2);
    return std::vector{window, x.to(f64) * 3};
  };
  const Examination found = examine(body, {{f32, {8}}, {i32, {}}}, device);
  const auto at = [](int line) {
    return AllOf(Field(&Fallback::file, EndsWith("fallback_test.cpp")),
                 Field(&Fallback::line, line));
  };
  EXPECT_THAT(found.fallbacks, Contains(AllOf(of("dynamic_slice"), at(line),
                                              Field(&Fallback::reason, "sample:0 has no i64"))));
  EXPECT_THAT(found.fallbacks, Contains(AllOf(of("mul"), at(line + 1),
                                              Field(&Fallback::reason, "sample:0 has no f64"))));
  EXPECT_THAT(to_string(found), AllOf(HasSubstr("fallback_test.cpp:" + std::to_string(line)),
                                      HasSubstr("sample:0 has no f64")));
  EXPECT_THAT(examine(body, {{f32, {8}}, {i32, {}}}, Device()).fallbacks, IsEmpty());
}

TEST_F(Fallbacks, AreExaminedWithoutUsingTheDevice) {
  const Mock mock;
  const Device watched = mock.load();
  const Tensor weight = floats({1, 2, 3}) * 2;
  const auto body = [&](const Tensor& x, const Tensor& start) { return model(x * weight, start); };
  const Metrics before = metrics();
  EXPECT_THAT(examine(body, specs, watched).fallbacks, Not(IsEmpty()));
  EXPECT_EQ(mock->compile.count + mock->launch.count + mock->allocate.count, 0);
  EXPECT_EQ(metrics().compiles, before.compiles);
  EXPECT_EQ(metrics().kernel_launches, before.kernel_launches);
  EXPECT_EQ(metrics().fallbacks, before.fallbacks);
}

TEST_F(Fallbacks, WithOnlyElementWiseWorkBetweenThemShareTheirTransfers) {
  const auto body = [](const Tensor& x) {
    return matmul(cumsum(exp(cumsum(matmul(x, x), 1)) + 1, 0), x);
  };
  const std::vector<Spec> square = {{f32, {4, 4}}};
  const Examination found = examine(body, square, device);
  EXPECT_THAT(found.fallbacks, ElementsAre(of("cumsum"), of("cumsum")));
  const auto copy = [](const Device& from, const Device& to) {
    return AllOf(Field(&Transfer::from, from), Field(&Transfer::to, to),
                 Field(&Transfer::type, "f32[4, 4]"), Field(&Transfer::max_bytes, 64));
  };
  EXPECT_THAT(found.transfers, ElementsAre(copy(device, Device()), copy(Device(), device)));

  const Mock mock;
  const Function function = compile(body, square, {.device = mock.load()});
  const Tensor x = on(mock.load(), random_tensor(random, {4, 4}) / 4);
  const std::int64_t uploads = mock->upload.count;
  const Tensor y = function({x}).at(0);
  EXPECT_EQ(mock->download.count, 1);
  EXPECT_EQ(mock->upload.count - uploads, 1);
  EXPECT_TRUE(matches(y.to(Device()), body(x.to(Device())), 1e-5));
}

TEST_F(Fallbacks, AreAvoidedByDecomposing) {
  const Tensor filters = random_tensor(random, {2, 2, 3, 3});
  const auto body = [&](const Tensor& x) {
    const Tensor y = conv2d(x, filters, {}, 1, 1);
    return scaled_dot_product_attention(y, x, x);
  };
  const Tensor x = random_tensor(random, {1, 2, 5, 4});
  const Function function = compile(body, {{f32, x.shape()}}, {.device = device, .strict = true});
  EXPECT_TRUE(matches(function({x}).at(0).to(Device()), body(x), 1e-4));
}

TEST_F(Fallbacks, AreAvoidedByExpandingMathIntoArithmetic) {
  const Mock mock;
  for (const lt_opcode opcode :
       {LT_OP_EXP, LT_OP_LOG, LT_OP_TANH, LT_OP_ERF, LT_OP_SCALE, LT_OP_SIN})
    mock->declined_opcodes |= std::uint64_t{1} << opcode;
  const auto body = [](const Tensor& x) { return std::vector{exp(x), log(x), tanh(x), erf(x)}; };
  const Tensor x = random_tensor(random, {100}) * 3;
  const Function function = compile(body, {{f32, {100}}}, {.device = mock.load(), .strict = true});
  const std::vector<Tensor> got = function({x});
  for (std::size_t i = 0; i < 4; ++i)
    EXPECT_TRUE(matches(got.at(i).to(Device()), body(x)[i], 1e-6));
  EXPECT_THAT(examine([](const Tensor& a) { return sin(a); }, {{f32, {2}}}, mock.load()).fallbacks,
              ElementsAre(of("sin")));
}

TEST_F(Fallbacks, AreErrorsInAStrictCompile) {
  const auto body = [](const Tensor& x) { return x.to(f64).to(i32); };
  EXPECT_THAT([&] { compile(body, {{f32, {2}}}, {.device = device, .strict = true}); },
              throws(ErrorKind::device, "sample:0 has no f64", "fallback_test.cpp"));
}

TEST_F(Fallbacks, AreErrorsEverywhereAfterSetStrict) {
  const auto body = [](const Tensor& x) { return cumsum(x, 0); };
  const Tensor x = on(device, floats({1, 2}));
  const Function earlier = compile(body, {{f32, {2}}}, {.device = device});
  // A plan in the cache must not get past the check.
  eval(body(x));

  set_strict(true);
  const Tensor y = body(x);
  EXPECT_THAT([&] { eval(y); }, throws(ErrorKind::device, "cumsum", "fallback_test.cpp"));
  EXPECT_THAT([&] { compile(body, {{f32, {2}}}, {.device = device}); },
              throws(ErrorKind::device, "cumsum"));
  EXPECT_NO_THROW(earlier({x}));
  EXPECT_NO_THROW(eval(x + 1, body(floats({1}))));
  set_strict(false);
  EXPECT_THAT(values(y), ElementsAre(1, 3));
}

}  // namespace
}  // namespace lt::test
