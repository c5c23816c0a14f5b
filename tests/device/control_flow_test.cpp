// `cond`, `while_loop` and `scan` give the same answers in lazy and compiled code, on every device.

#include <cstdint>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "device/drivers.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using test_files::throws;
using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::IsEmpty;
using Tensors = std::vector<Tensor>;

Tensor integer(std::int32_t value) { return tensor(std::vector{value}).view({}); }

/// The parameters are the device, and whether the code is compiled.
class ControlFlow : public testing::TestWithParam<std::tuple<std::string, bool>> {
 protected:
  void SetUp() override {
    const std::string& name = std::get<0>(GetParam());
    if (name == "Sample") device_ = sample_device();
    if (name != "OpenCl") return;
    try {
      device_ = Device("opencl");
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  /// `body` as something to call. Compiled, it is traced once, with no bound on the first size of
  /// any argument.
  template <class Body>
  Function::Body prepared(Body body, const Tensors& examples) const {
    if (std::get<1>(GetParam())) {
      std::vector<Spec> specs;
      for (const Tensor& example : examples) {
        Shape& shape = specs.emplace_back(Spec{example.dtype(), example.shape()}).shape;
        if (!shape.empty()) shape[0] = Dim::any();
      }
      return [function = compile(body, specs, {.device = device_})](const Tensors& arguments) {
        return function(arguments);
      };
    }
    return [body, device = device_](Tensors arguments) mutable {
      for (Tensor& argument : arguments) argument = on(device, argument);
      Tensors results = detail::general_form(body, "test", Location::current())(arguments);
      eval(results);
      return results;
    };
  }

  template <class Body>
  Tensors run(Body body, const Tensors& arguments) const {
    return prepared(body, arguments)(arguments);
  }

  const Device& device() const { return device_; }

 private:
  Device device_;
};

TEST_P(ControlFlow, CondTakesOneBranchAndReadsFromOutside) {
  const auto body = [](const Tensor& x) {
    const Tensor outside = x + 1;
    return cond(
        sum(x) > 0, [&](const Tensor& a) { return a * outside; },
        [&](const Tensor& a) { return a - outside; }, {x});
  };
  const Function::Body choose = prepared(body, {floats({1})});
  const Tensor taken = choose({floats({1, 2, 3})}).at(0);
  EXPECT_EQ(taken.device(), device());
  EXPECT_THAT(values(taken), ElementsAre(2, 6, 12));
  EXPECT_THAT(values(choose({floats({1, -2})}).at(0)), ElementsAre(-1, -1));
}

TEST_P(ControlFlow, ABranchNotTakenChecksNoData) {
  const auto body = [](const Tensor& x, const Tensor& at, const Tensor& flag) {
    return cond(flag, [&] { return index_select(x, 0, at.view({1})); }, [&] { return zeros({1}); });
  };
  const Tensor x = floats({5, 6});
  const Function::Body look_up = prepared(body, {x, integer(0), integer(0)});
  EXPECT_THAT(values(look_up({x, integer(7), integer(0)}).at(0)), ElementsAre(0));
  EXPECT_THAT([&] { look_up({x, integer(7), integer(1)}); },
              throws(ErrorKind::index, "index_select", "7", "control_flow_test.cpp"));
  EXPECT_THAT(values(look_up({x, integer(1), integer(1)}).at(0)), ElementsAre(6));
}

TEST_P(ControlFlow, ABranchNotTakenChecksNoSize) {
  const auto body = [](const Tensor& x, const Tensor& flag) {
    return cond(flag, [&] { return amax(x, 0); }, [] { return full({}, -1, f32); });
  };
  const Function::Body largest = prepared(body, {floats({1}), integer(0)});
  EXPECT_EQ(largest({floats({}), integer(0)}).at(0).item<float>(), -1);
  EXPECT_EQ(largest({floats({3, 9}), integer(1)}).at(0).item<float>(), 9);
  EXPECT_THAT([&] { largest({floats({}), integer(1)}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("amax")));
}

TEST_P(ControlFlow, ABranchWhoseSizesDoNotFitFailsIfAndOnlyIfItIsTaken) {
  const auto body = [](const Tensor& flag) {
    const Tensor x = ones({6});
    const Tensor more =
        cond(flag == 1, [&] { return x.narrow(0, 7, 1); }, [] { return zeros({0}); })[0];
    cond(flag == 2, [&] { matmul(x, ones({8})); }, [] {});
    return cat({x, more});
  };
  const Function::Body append = prepared(body, {integer(0)});
  EXPECT_EQ(append({integer(0)}).at(0).numel(), 6);
  EXPECT_THAT([&] { append({integer(1)}); },
              throws(ErrorKind::index, "narrow", "1 from 7 in dimension 0 of f32[6]"));
  EXPECT_THAT([&] { append({integer(2)}); },
              throws(ErrorKind::shape, "matmul", "f32[6] and f32[8]"));
}

TEST_P(ControlFlow, BranchesMayDifferInSize) {
  const auto body = [](const Tensor& x, const Tensor& flag) {
    const Tensor y = cond(flag, [&] { return cat({x, x}); }, [&] { return index(x, {x > 1}); })[0];
    return y + y.dim(0);
  };
  const Tensor x = floats({1, 2, 3});
  const Function::Body resize = prepared(body, {x, integer(0)});
  EXPECT_THAT(values(resize({x, integer(1)}).at(0)), ElementsAre(7, 8, 9, 7, 8, 9));
  EXPECT_THAT(values(resize({x, integer(0)}).at(0)), ElementsAre(4, 5));
}

TEST_P(ControlFlow, WhileLoopRunsAsOftenAsItsDataSays) {
  const auto body = [](const Tensor& x, const Tensor& turns) {
    return while_loop([&](const Tensor& i, const Tensor&) { return i < turns; },
                      [&](const Tensor& i, const Tensor& y) { return Tensors{i + 1, (y * 2) + x}; },
                      {full_like(turns, 0), x});
  };
  const Tensor x = floats({1, 2});
  const Function::Body repeat = prepared(body, {x, integer(0)});
  EXPECT_THAT(values(repeat({x, integer(3)}).at(1)), ElementsAre(15, 30));
  EXPECT_THAT(values(repeat({x, integer(0)}).at(1)), ElementsAre(1, 2));
  EXPECT_THAT(values(x), ElementsAre(1, 2));
}

TEST_P(ControlFlow, StateMayBeSwappedRepeatedAndWrittenInPlace) {
  const auto body = [](const Tensor& x) {
    const auto step = [](const Tensor& i, const Tensor& a, const Tensor& b, const Tensor& /*c*/) {
      a[0] += 10;
      return Tensors{i + 1, b, a, a};
    };
    Tensors last = while_loop([](const Tensors& state) { return state[0] < 3; }, step,
                              {zeros({}, i32), x, x * 2, x});
    last[2] += 100;
    last.push_back(x + 0);
    return last;
  };
  const Tensors last = run(body, {floats({1, 2})});
  EXPECT_THAT(values(last.at(1)), ElementsAre(12, 4));
  EXPECT_THAT(values(last.at(2)), ElementsAre(121, 102));
  EXPECT_THAT(values(last.at(3)), ElementsAre(21, 2));
  EXPECT_THAT(values(last.at(4)), ElementsAre(1, 2));
}

TEST_P(ControlFlow, CarriedSizesMayGrowAndShrink) {
  const auto body = [](const Tensor& x) {
    // Moves the largest element from one list to the other.
    const auto step = [](const Tensor& rest, const Tensor& done) {
      const Tensor largest = amax(rest, 0, /*keepdim=*/true);
      return Tensors{index(rest, {rest < largest}), cat({done, largest})};
    };
    const auto has_more = [](const Tensor& rest, const Tensor&) {
      return full({}, rest.dim(0), i32) > 0;
    };
    return while_loop(has_more, step, {x, zeros({0})});
  };
  const Function::Body order = prepared(body, {floats({1})});
  const Tensors last = order({floats({2, 7, 1, 7, 5})});
  EXPECT_THAT(values(last.at(0)), IsEmpty());
  EXPECT_THAT(values(last.at(1)), ElementsAre(7, 5, 2, 1));
  EXPECT_THAT(values(order({floats({})}).at(1)), IsEmpty());
}

TEST_P(ControlFlow, ScanStacksItsOutputs) {
  const auto body = [](const Tensor& rows) {
    const auto step = [](const Tensors& state, const Tensors& slices) {
      const Tensor total = state[0] + slices[0];
      return ScanResult{{total}, {total, sum(slices[0])}};
    };
    const auto [state, outputs] = scan(step, {zeros({2})}, {rows});
    return Tensors{state[0], outputs[0], outputs[1]};
  };
  const Tensor rows = floats({1, 2, 3, 4, 5, 6}).view({3, 2});
  const Function::Body sums = prepared(body, {rows});
  const Tensors all = sums({rows});
  EXPECT_THAT(values(all.at(0)), ElementsAre(9, 12));
  EXPECT_TRUE(matches(all.at(1).to(Device()), cumsum(rows, 0)));
  EXPECT_THAT(values(all.at(2)), ElementsAre(3, 7, 11));

  const Tensors none = sums({zeros({0, 2})});
  EXPECT_THAT(values(none.at(0)), ElementsAre(0, 0));
  EXPECT_TRUE(matches(none.at(1).to(Device()), zeros({0, 2})));
}

TEST_P(ControlFlow, BodiesNest) {
  // How many of Collatz's steps take each number to 1.
  const auto steps_to_one = [](const Tensor& start) {
    const auto step = [](const Tensor& n, const Tensor& count) {
      const Tensor next = cond(
          n % 2 == 0, [&] { return div(n, 2, Rounding::floor); }, [&] { return (n * 3) + 1; })[0];
      return Tensors{next, count + 1};
    };
    return while_loop([](const Tensor& n, const Tensor&) { return n != 1; }, step,
                      {start, full_like(start, 0)})[1];
  };
  const auto body = [&](const Tensor& starts) {
    return scan([&](const Tensor& start) { return Tensors{steps_to_one(start)}; }, {}, {starts});
  };
  EXPECT_THAT(values(run(body, {tensor(std::vector<std::int32_t>{1, 6, 7})}).at(0)),
              ElementsAre(0, 8, 16));
}

TEST_P(ControlFlow, EachTurnDrawsWhatAPlainLoopWould) {
  const Generator generator(5);
  const auto body = [&](const Tensor& x) {
    const auto step = [&](const Tensor& element) {
      return Tensors{element + rand({2}, f32, generator)};
    };
    return Tensors{scan(step, {}, {x})[0], rand({2}, f32, generator)};
  };
  const Function::Body draw = prepared(body, {floats({0})});
  const Generator plain(5);
  std::set<double> seen;
  for (const int turns : {3, 0, 2}) {
    const Tensors got = draw({zeros({turns})});
    std::vector<double> wanted;
    for (int i = 0; i < turns; ++i) {
      for (const double value : values(rand({2}, f32, plain))) wanted.push_back(value);
    }
    EXPECT_THAT(values(got.at(0)), ElementsAreArray(wanted));
    EXPECT_EQ(values(got.at(1)), values(rand({2}, f32, plain)));
    seen.insert(wanted.begin(), wanted.end());
  }
  EXPECT_EQ(seen.size(), 10);
}

TEST_P(ControlFlow, AFailedTurnEndsTheLoopAndLosesNothing) {
  const auto body = [](const Tensor& x, const Tensor& divisors) {
    return scan(
        [](const Tensor& y, const Tensor& d) { return Tensors{div(y, d, Rounding::floor)}; }, {x},
        {divisors});
  };
  const Tensor x = on(device(), integer(100) + 20);
  const Tensor good = tensor(std::vector<std::int32_t>{2, 3, 4});
  const Function::Body divide = prepared(body, {x, good});
  EXPECT_THAT([&] { divide({x, good - 3}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("div")));
  EXPECT_EQ(divide({x, good}).at(0).item<int>(), 5);
}

TEST(LazyBody, RunsOnTheDeviceOfItsTensorsWhereverItsFlagIs) {
  const Tensor x = on(sample_device(), floats({1, 2}));
  const Tensor y = cond(integer(1), [&] { return x * 2; }, [&] { return x + 0; })[0];
  EXPECT_THAT(values(y + x), ElementsAre(3, 6));
}

INSTANTIATE_TEST_SUITE_P(
    On, ControlFlow, testing::Combine(testing::Values("Cpu", "Sample", "OpenCl"), testing::Bool()),
    [](const auto& info) {
      return std::get<0>(info.param) + (std::get<1>(info.param) ? "Compiled" : "Lazy");
    });

}  // namespace
}  // namespace lt::test
