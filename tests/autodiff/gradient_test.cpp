// What the gradients with known answers cannot show: kinks, ties, errors and the transforms.

#include <cmath>
#include <future>

#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using Tensors = std::vector<Tensor>;
using Body = std::function<Tensor(const Tensor&)>;

Tensor gradient_of(const Body& body, const Tensor& x) {
  return value_and_grad([&](const Tensor& p) { return body(p).sum(); }, {x}).gradients[0];
}

/// It must be the same lazily and compiled.
std::vector<double> slopes(const Body& body, const Tensor& x) {
  const Tensor lazy = gradient_of(body, x);
  const Function compiled =
      compile([&](const Tensor& p) { return gradient_of(body, p); }, {{x.dtype(), x.shape()}});
  EXPECT_TRUE(matches(compiled({x})[0], lazy, 1e-6));
  return values(lazy);
}

TEST(Gradient, MakesPyTorchsChoicesAtKinks) {
  const Tensor x = floats({-1, 0, 1});
  EXPECT_THAT(slopes([](const Tensor& p) { return relu(p); }, x), ElementsAre(0, 0, 1));
  EXPECT_THAT(slopes([](const Tensor& p) { return abs(p); }, x), ElementsAre(-1, 0, 1));
  EXPECT_THAT(slopes([](const Tensor& p) { return maximum(p, zeros({3})); }, x),
              ElementsAre(0, 0.5, 1));
  EXPECT_THAT(slopes([](const Tensor& p) { return clamp(p, -1, 0); }, x), ElementsAre(1, 1, 0));
  EXPECT_THAT(slopes([](const Tensor& p) { return hardtanh(p); }, x), ElementsAre(0, 1, 0));
  EXPECT_THAT(slopes([](const Tensor& p) { return linalg::vector_norm(p); }, zeros({2})),
              ElementsAre(0, 0));
  EXPECT_THAT(slopes([](const Tensor& p) { return lt::std(p); }, ones({2})), ElementsAre(0, 0));
}

TEST(Gradient, SharesATieOrGivesItToTheFirstAsPyTorchDoes) {
  const Tensor x = floats({0, 1, 1, 0});
  EXPECT_THAT(slopes([](const Tensor& p) { return p.amax(0); }, x), ElementsAre(0, 0.5, 0.5, 0));
  EXPECT_THAT(slopes([](const Tensor& p) { return max(p, 0).values; }, x), ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(slopes([](const Tensor& p) { return max_pool2d(p.view({1, 2, 2}), 2); }, x),
              ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(slopes([](const Tensor& p) { return adaptive_max_pool2d(p.view({1, 2, 2}), 1); }, x),
              ElementsAre(0, 1, 0, 0));
}

TEST(Gradient, PassesThroughZeroFactorsAndSingularMatrices) {
  EXPECT_THAT(slopes([](const Tensor& p) { return prod(p); }, floats({2, 0, 3})),
              ElementsAre(0, 6, 0));
  EXPECT_THAT(slopes([](const Tensor& p) { return cumprod(p, 0); }, floats({2, 0, 3, 0})),
              ElementsAre(1, 8, 0, 0));
  EXPECT_THAT(
      slopes([](const Tensor& p) { return linalg::det(p.view({2, 2})); }, floats({1, 2, 2, 4})),
      testing::Pointwise(DoubleNear(1e-5), {4, -2, -2, 1}));
}

TEST(Gradient, HasNoNanInTheTailsOrInRowsThatSeeNothing) {
  const Tensor far = floats({-1e4, -90, -11, 0, 90, 1e4});
  const std::vector<Body> bodies = {
      [](const Tensor& p) { return sigmoid(p); },
      [](const Tensor& p) { return silu(p); },
      [](const Tensor& p) { return gelu(p); },
      [](const Tensor& p) { return gelu(p, Approximate::tanh); },
      [](const Tensor& p) { return tanh(p); },
      [](const Tensor& p) { return mish(p); },
      [](const Tensor& p) { return softplus(p); },
      [](const Tensor& p) { return elu(p); },
      [](const Tensor& p) { return celu(p); },
      [](const Tensor& p) { return selu(p); },
      [](const Tensor& p) { return logsigmoid(p); },
      [](const Tensor& p) { return log1p(abs(p)); },
      [](const Tensor& p) { return binary_cross_entropy_with_logits(p, ones({6})); },
      [](const Tensor& p) {
        const Tensor rows = p.view({1, 1, 3, 2}) * 1e-3;
        return scaled_dot_product_attention(rows, rows, rows,
                                            arange(3).unsqueeze(1).expand({3, 3}) > 0);
      }};
  for (const Body& body : bodies) {
    for (const double slope : slopes(body, far))
      EXPECT_TRUE(std::isfinite(slope)) << &body - bodies.data();
  }
  EXPECT_THAT(slopes(bodies[0], zeros({1})), ElementsAre(0.25));
  EXPECT_THAT(slopes(bodies[12], zeros({6})), testing::Each(DoubleNear(-0.5 / 6, 1e-7)));
}

TEST(Gradient, OfAGradient) {
  const Body cube = [](const Tensor& p) { return p * p * p; };
  const Body first = [&](const Tensor& p) { return gradient_of(cube, p); };
  EXPECT_THAT(slopes(first, floats({1, 2})), ElementsAre(6, 12));
  EXPECT_THAT(slopes([&](const Tensor& p) { return gradient_of(first, p); }, floats({1, 2})),
              ElementsAre(6, 6));
}

TEST(Gradient, TreatsWhatTheBodyCapturesOrStopsAsConstant) {
  const Tensor x = floats({2, 3});
  EXPECT_THAT(slopes([&](const Tensor& p) { return p * x; }, x), ElementsAre(2, 3));
  EXPECT_THAT(slopes([](const Tensor& p) { return p * stop_gradient(p); }, x), ElementsAre(2, 3));
  EXPECT_THAT(slopes([&](const Tensor& /*unused*/) { return x * 2; }, x), ElementsAre(0, 0));
}

TEST(Gradient, IsNotLostOnAnotherThread) {
  const Function twice = compile([](const Tensor& x) { return x * 2; }, {{f32, {2}}});
  for (const Body& work : {Body([](const Tensor& x) { return x * 2; }),
                           Body([&](const Tensor& x) { return twice({x})[0]; })}) {
    const auto aside = [&](const Tensor& x) {
      return std::async(std::launch::async, work, x).get();
    };
    error_from(ErrorKind::unsupported,
               [&] { gradient_of([&](const Tensor& p) { return p + aside(p * 3); }, ones({2})); });
    const ValueAndGrad result = value_and_grad(
        [&](const Tensor& p) { return (p * aside(stop_gradient(p))).sum(); }, {ones({2})});
    EXPECT_THAT(values(aside(result.value.expand({2}))), ElementsAre(8, 8));
    EXPECT_THAT(values(result.gradients[0]), ElementsAre(2, 2));
  }
}

TEST(Gradient, SurvivesEvaluationsAndWritesInTheBody) {
  const Tensor x = floats({2, 3});
  const Body body = [](const Tensor& p) {
    const Tensor square = p * p;
    eval(square);
    p[0].fill_(square.sum().item<float>());
    eval(p);
    return square * p;
  };
  EXPECT_THAT(values(gradient_of(body, x)), ElementsAre(52, 27));
  EXPECT_THAT(values(x), ElementsAre(2, 3));
}

TEST(Gradient, PassesThroughACompiledFunction) {
  const Function f = compile(
      [](const Tensor& p) { return square(masked_select(p, p > 0)) * stop_gradient(p.sum()); },
      {{f32, {Dim::any()}}});
  EXPECT_THAT(slopes([&](const Tensor& p) { return f({p})[0]; }, floats({-1, 1, 2})),
              ElementsAre(0, 4, 8));
}

TEST(Gradient, PassesThroughBranchesAndLoops) {
  const Body branch = [](const Tensor& p) {
    return cond(p.sum() > 0, [&] { return p * p; }, [&] { return p.slice(0, 1) * 3; })[0];
  };
  EXPECT_THAT(slopes(branch, floats({1, 2})), ElementsAre(2, 4));
  EXPECT_THAT(slopes(branch, floats({1, -2})), ElementsAre(0, 3));
  const Body running_product = [](const Tensor& p) {
    const auto step = [&](const Tensors& now, const Tensors& in) {
      return std::pair(now[0] * in[0], now[0] * p[0]);
    };
    const ScanResult all = scan(step, {ones({})}, {p});
    return all.state[0] + all.outputs[0].sum();  // abc + a(1 + a + ab)
  };
  EXPECT_THAT(slopes(running_product, floats({2, 3, 4})), ElementsAre(29, 12, 6));
  const Body power = [](const Tensor& p) {
    return while_loop([](const Tensor& y) { return y < 20; },
                      [&](const Tensor& y) { return y * p; }, {p})[0];
  };
  EXPECT_THAT(slopes(power, floats({3})), ElementsAre(27));
  EXPECT_THAT(slopes(power, floats({30})), ElementsAre(1));
}

TEST(Gradient, ThatWouldBeLostIsAnErrorThatNamesTheCall) {
  const auto error_of = [](ErrorKind kind, const Body& body) {
    return error_from(kind, [&] { gradient_of(body, floats({1, 2})); });
  };
  EXPECT_THAT(
      error_of(ErrorKind::unsupported, [](const Tensor& p) { return unique(p).values; }),
      testing::AllOf(HasSubstr("unique: there is no gradient"), HasSubstr("gradient_test.cpp:")));
  std::vector<float> memory(2);
  error_of(ErrorKind::unsupported,
           [&](const Tensor& p) { return from_blob(memory.data(), {2}).copy_(p); });
  error_of(ErrorKind::trace, [](const Tensor& p) {
    return compile([&](const Tensor& y) { return y * p; }, {{f32, {2}}})({ones({2})})[0];
  });
  error_of(ErrorKind::unsupported, [](const Tensor& p) {
    return cond(p[0] > 0, [&] { return dropout(p); }, [&] { return p; })[0];
  });
  error_from(ErrorKind::type, [] { gradient_of([](const Tensor& p) { return p; }, longs({1})); });
  error_from(ErrorKind::shape,
             [] { value_and_grad([](const Tensor& p) { return p; }, {ones({2})}); });
}

TEST(Gradient, OfABadIndexIsAnErrorEvenIfTheValueIsNeverRead) {
  error_from(ErrorKind::index, [] {
    eval(gradient_of([](const Tensor& p) { return index_select(p, 0, longs({7})); }, ones({2, 3})));
  });
}

TEST(Gradient, ALazyLoopOverOffsetsAndNumbersCompilesOnce) {
  const Tensor x = arange(40).to(f32).view({10, 4});
  eval(x);
  const auto turn = [&](int i) {
    eval(gradient_of([&](const Tensor& p) { return p[i] * p[i] * (i + 0.5); }, x));
  };
  turn(1);
  EXPECT_EQ(counted(&Metrics::compiles,
                    [&] {
                      for (int i = 2; i < 9; ++i) turn(i);
                    }),
            0);
}

TEST(Vjp, CanBePulledBackOftenAndSeesHostMemoryAsItWas) {
  std::vector<float> memory(100'000, 2);
  const Tensor borrowed = from_blob(memory.data(), {100'000});
  const Vjp product =
      vjp([&](const Tensor& p) { return Tensors{(p * borrowed).sum(), p * 3}; }, {ones({1})});
  std::ranges::fill(memory, 0);
  EXPECT_THAT(values(product.pullback({ones({}), {}})[0]), ElementsAre(200'000));
  EXPECT_THAT(values(product.pullback({{}, floats({2})})[0]), ElementsAre(6));
  error_from(ErrorKind::shape, [&] { product.pullback({ones({2}), {}}); });
}

Tensor rounded_straight_through(const Tensor& x) {
  const GradientRule pass = [](const Tensors& /*inputs*/, const Tensors& /*results*/,
                               const Tensors& g) { return g; };
  return custom_gradient([](const Tensor& p) { return round(p); }, pass, {x})[0];
}

TEST(CustomGradient, TakesThePlaceOfTheBodys) {
  const Body body = [](const Tensor& p) { return square(rounded_straight_through(p)); };
  EXPECT_THAT(slopes(body, floats({1.2F, 2.9F})), ElementsAre(2, 6));
  EXPECT_THAT(
      slopes([&](const Tensor& p) { return checkpoint(body, {p * 1})[0]; }, floats({1.2F, 2.9F})),
      ElementsAre(2, 6));
  const Function frozen = compile(body, {{f32, {2}}});
  error_from(ErrorKind::unsupported,
             [&] { gradient_of([&](const Tensor& p) { return frozen({p})[0]; }, ones({2})); });
}

TEST(Checkpoint, GivesTheSameGradientWithTheSameRandomNumbers) {
  Random random(1);
  const Tensor x = random_tensor(random, {5, 5});
  const auto gradient = [&](bool recomputes) {
    const Generator generator(3);
    return gradient_of(
        [&](const Tensor& p) {
          Tensor aside;
          const Body inner = [&](const Tensor& h) { return sin(matmul(h, p)); };
          const Body block = [&](const Tensor& h) {
            aside = exp(h).mean();
            return dropout(recomputes ? checkpoint(inner, {h})[0] : inner(h), 0.5, generator);
          };
          const Tensor y = recomputes ? checkpoint(block, {tanh(p)})[0] : block(tanh(p));
          return y * aside;
        },
        x);
  };
  EXPECT_TRUE(matches(gradient(true), gradient(false), 1e-6));
}

TEST(Checkpoint, KeepsOnlyTheInputsOfItsBlocks) {
  const auto most_bytes = [](bool recomputes) {
    const auto loss = [&](const Tensor& x, const Tensor& w) {
      const Body block = [&](Tensor h) {
        for (int i = 0; i < 6; ++i) h = tanh(linear(h, w));
        return h;
      };
      Tensor h = x;
      for (int i = 0; i < 6; ++i) h = recomputes ? checkpoint(block, {h})[0] : block(h);
      return h.sum();
    };
    return compile([&](const Tensors& in) { return value_and_grad(loss, in).gradients; },
                   {{f32, {4096, 16}}, {f32, {16, 16}}})
        .max_bytes();
  };
  EXPECT_LT(most_bytes(true), most_bytes(false) * 0.6);
}

TEST(Gradient, OfRandomGraphsMatchesFiniteDifferences) {
  const std::vector<std::function<Tensor(const Tensor&, const Tensor&)>> steps = {
      [](const Tensor& a, const Tensor& b) { return a * tanh(b); },
      [](const Tensor& a, const Tensor& b) { return matmul(a, b.t()) * 0.2; },
      [](const Tensor& a, const Tensor& b) { return softmax(a, 0) + b[1]; },
      [](const Tensor& a, const Tensor& b) { return layer_norm(a, {4}, b[0], b.t()[2], 0.1); },
      [](const Tensor& a, const Tensor& b) {
        return cat({a.slice(1, 1), gelu(b).slice(1, 0, 1)}, 1);
      },
      [](const Tensor& a, const Tensor& b) { return index_add(a, 0, longs({2, 0, 2, 1}), sin(b)); },
      [](const Tensor& a, const Tensor& b) {
        return roll(cumsum(a, 1), 1, 0) * 0.3 + flip(b, {1});
      },
      [](const Tensor& a, const Tensor& b) {
        return conv1d(a.unsqueeze(0), b.slice(1, 0, 3).unsqueeze(1), {}, 1, 1, 1, 4)[0] * 0.3;
      },
      [](const Tensor& a, const Tensor& b) {
        return sigmoid(a.flatten().unfold(0, 4, 2).slice(0, 0, 4)) - b.mean();
      },
      [](const Tensor& a, const Tensor& b) {
        const Tensor copy = a.clone();
        copy.diagonal().mul_(cos(b[3]));
        return copy;
      }};
  Random random(2);
  for (int round = 0; round < 40; ++round) {
    const std::uint64_t seed = random();
    const Body body = [&](const Tensor& p) {
      Random choices(seed);
      Tensors pool = {p};
      for (int i = 0; i < 6; ++i) {
        const Tensor other = pool[choices() % pool.size()];
        pool.push_back(steps[choices() % steps.size()](pool.back(), other));
      }
      return sin(pool.back());
    };
    const Tensor x = random_tensor(random, {4, 4}, f64);
    const Tensor direction = random_tensor(random, {4, 4}, f64);
    const auto difference = [&](const Body& f) {
      return (f(x + direction * 1e-6) - f(x - direction * 1e-6)) / 2e-6;
    };
    const Body along = [&](const Tensor& p) { return (gradient_of(body, p) * direction).sum(); };
    EXPECT_TRUE(matches(along(x), difference(body).sum(), 1e-6)) << seed;
    EXPECT_TRUE(matches((gradient_of(along, x) * direction).sum(), difference(along), 1e-5))
        << seed;
  }
}

}  // namespace
}  // namespace lt::test
