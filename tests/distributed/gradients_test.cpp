#include "distributed/ranks.h"

namespace lt::test {
namespace {

TEST_F(Ranks, HaveTheGradientOfTheSumOfTheirLosses) {
  struct Case {
    std::function<Tensor(const Tensor&)> collective;
    std::function<Tensor(const Tensor& all, int owner)> formula;
  };
  const std::vector<Case> cases = {
      {[&](const Tensor& x) { return all_reduce(x, world); },
       [](const Tensor& all, int) { return all.sum(0); }},
      {[&](const Tensor& x) { return all_reduce(x, world, ReduceOp::max); },
       [](const Tensor& all, int) { return amax(all, 0); }},
      {[&](const Tensor& x) { return all_gather(x, world); },
       [](const Tensor& all, int) { return all.flatten(0, 1); }},
      {[&](const Tensor& x) { return reduce_scatter(x, world); },
       [&](const Tensor& all, int owner) { return all.sum(0).chunk(size)[owner]; }},
      {[&](const Tensor& x) { return broadcast(x, last, world); },
       [&](const Tensor& all, int) { return all[last]; }},
      {[&](const Tensor& x) {
         return checkpoint([&](const Tensor& y) { return exp(all_reduce(y, world) / 4); }, {x})[0];
       },
       [](const Tensor& all, int) { return exp(all.sum(0) / 4); }},
      {[&, f = compile([&](const Tensor& x) { return all_gather(x, world); },
                       {{f32, {Dim::any(), 2}}})](const Tensor& x) { return f({x})[0]; },
       [](const Tensor& all, int) { return all.flatten(0, 1); }},
  };
  for (const Case& each : cases) {
    const auto loss_of = [](const Tensor& y, int owner) { return sin(y * (owner + 1)).sum(); };
    const auto whole = [&](const Tensor& all) {
      Tensor total = zeros({});
      for (int owner = 0; owner < size; ++owner)
        total = total + loss_of(each.formula(all, owner), owner);
      return total;
    };
    const Tensor want = value_and_grad(whole, {data_of_all({6, 2})}).gradients[0][rank];
    const auto body = [&](const Tensors& in) {
      return value_and_grad([&](const Tensor& x) { return loss_of(each.collective(x), rank); }, in)
          .gradients;
    };
    for (const Tensors& got : both_ways(body, {data_of(rank, {6, 2})}))
      EXPECT_TRUE(matches(got[0], want, 1e-5)) << &each - cases.data();
  }
}

TEST_F(Ranks, TakePartInAGradientThatTheyNeitherGiveNorNeed) {
  for (const bool is_checkpoint : {false, true}) {
    const auto send = [&](const Tensor& x) {
      return broadcast(rank == 0 ? x : zeros({2}), 0, world);
    };
    const auto loss = [&](const Tensor& x) {
      const Tensor y = is_checkpoint ? checkpoint(send, {x})[0] : send(x);
      return rank == last ? (y * 5).sum() : zeros({});
    };
    for (const Tensors& got : both_ways(
             [&](const Tensors& in) { return value_and_grad(loss, in).gradients; }, {ones({2})}))
      EXPECT_TRUE(matches(got[0], full({2}, rank == 0 ? 5.0 : 0.0)));
  }
}

TEST_F(Ranks, PassNoGradientThroughWhatIsOnlyLoggedOrConstant) {
  const auto loss = [&](const Tensor& x) {
    all_reduce(sqrt(square(x - 1).sum()), world);  // Its slope is infinite here.
    return x.sum() * unique(all_gather(full({}, 3.0), world)).values.sum();
  };
  for (const Tensors& got : both_ways(
           [&](const Tensors& in) { return value_and_grad(loss, in).gradients; }, {ones({2})}))
    EXPECT_TRUE(matches(got[0], full({2}, 3.0)));
}

class Training : public Ranks {
 protected:
  /// Takes a shard, its labels, the size of the whole batch and the parameters.
  static Function::Body step_for(const Group& group) {
    return [group](const Tensors& in) {
      const Tensors parameters(in.begin() + 3, in.end());
      const auto own = [&](const Tensors& p) {
        Tensor x = in[0];
        for (std::size_t i = 0; i < p.size(); i += 2) x = tanh(linear(x, p[i], p[i + 1]));
        return -gather(log_softmax(x, 1), 1, in[1].unsqueeze(1)).sum() / in[2];
      };
      const auto [loss, gradients] = value_and_grad(own, parameters);
      optim::Sgd{.learning_rate = 0.5}.step(parameters, all_reduce(gradients, group), {});
      return Tensors{all_reduce(loss, group)};
    };
  }

  static Tensors parameters() {
    Tensors all;
    for (int layer = 0; layer < 4; ++layer)
      all.insert(all.end(), {data_of(layer, {800, 800}) / 28, zeros({800})});
    return all;
  }

  Function compiled_step() const {
    const Dim rows = Dim::any("rows");
    std::vector<Spec> specs = {{f32, {rows, 800}}, {i64, {rows}}, {f32, {}}};
    std::ranges::copy(specs_of(parameters()), std::back_inserter(specs));
    return compile(step_for(world), specs);
  }

  static Tensor losses(const Function::Body& step, const Group& group) {
    const Tensors carried = parameters();
    Tensors all;
    for (const std::int64_t rows : {12, 7, 1, 12, 2, 11}) {
      const auto shard = [&](const Tensor& x) {
        return x.slice(0, rows * group.rank() / group.size(),
                       rows * (group.rank() + 1) / group.size());
      };
      Tensors in = {shard(data_of(9, {rows, 800})), shard(arange(rows)),
                    full({}, static_cast<double>(rows))};
      in.insert(in.end(), carried.begin(), carried.end());
      all.push_back(step(in)[0]);
    }
    return stack(all);
  }
};

TEST_F(Training, GivesTheLossesOfOneProcess) {
  const Tensor want = losses(step_for(Group()), Group());
  EXPECT_LT(want[-1].item<float>(), want[0].item<float>() - 0.5);
  EXPECT_TRUE(matches(losses(step_for(world), world), want, 1e-5));
  EXPECT_TRUE(matches(losses(compiled_step(), world), want, 1e-5));
}

TEST_F(Training, SendsGradientsWhileOthersAreComputed) {
  const std::string plan = explain(compiled_step());
  const std::size_t first = plan.find("the other ranks take part");
  EXPECT_EQ(first != std::string::npos && plan.find("linear", first) != std::string::npos, size > 1)
      << plan;
}

}  // namespace
}  // namespace lt::test
