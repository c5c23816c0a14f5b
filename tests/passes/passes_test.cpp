#include "passes/passes.h"

#include "device/cpu/cpu_driver.h"
#include "ir/graph/graph_builder.h"
#include "ir/primitives/nn/activation.h"
#include "ir/primitives/nn/convolution.h"
#include "ir/primitives/products.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using ir::Expr;
using testing::ElementsAre;
using testing::IsEmpty;

/// While one lives, expressions go into its graph.
class TestGraph {
 public:
  Expr parameter(const Shape& shape, DType dtype = f32,
                 ir::Parameter kind = {.overwritable = true}) {
    graph_.parameters.push_back(kind);
    const ir::ParameterIndex index{std::ssize(graph_.parameters) - 1};
    return {{prim::parameter, index, {dtype, shape}}, ir::Operands()};
  }

  ir::Graph returning(std::initializer_list<Expr> outputs) {
    for (const Expr& output : outputs) graph_.outputs.push_back(builder_.finish(output));
    return graph_;
  }

 private:
  ir::Graph graph_;
  ir::GraphBuilder builder_{graph_, {}, ir::kCpu};
};

Expr written(const Expr& x, const Expr& y, std::vector<Dim> strides, int offset) {
  return {{prim::write, ir::Strides{std::move(strides), offset}}, {x, y}};
}

std::string live(ir::Graph graph) { return to_string(passes::remove_dead_code(std::move(graph))); }

const ir::Abilities& cpu() {
  return device::cpu_driver(device::EngineChoice::portable).abilities();
}

passes::Options on(const ir::Abilities& device) {
  return {true, [device](ir::DeviceId) -> const ir::Abilities& { return device; }};
}

ir::Plan lowered(const ir::Graph& graph, const ir::Abilities& device = cpu()) {
  return passes::lower(graph, on(device));
}

TEST(Attributes, ShowInDumpsAndTellNodesApart) {
  const auto convolution = [](const Dim& groups) {
    TestGraph g;
    const ir::Convolution settings{{2, 1}, {0, 3}, {1, 1}, groups};
    return g.returning({Expr({prim::convolution, settings},
                             {g.parameter({1, 4, 8, 8}), g.parameter({4, 4, 1, 1})})});
  };
  EXPECT_EQ(text_of(convolution(1), 2),
            "%2 = convolution %0, %1 stride=[2, 1] padding=[0, 3] dilation=[1, 1] groups=1 : "
            "f32[1, 4, 4, 14]");
  EXPECT_TRUE(same(convolution(1), convolution(1)));
  EXPECT_EQ(hash(convolution(1)), hash(convolution(1)));
  EXPECT_FALSE(same(convolution(1), convolution(2)));
}

TEST(Expand, ReplacesACompositeByItsDefinition) {
  TestGraph g;
  const ir::NegativeSlope slope{ir::Constant::literal(0.25, f32)};
  const ir::Graph graph = g.returning({Expr({prim::leaky_relu, slope}, {g.parameter({2})})});
  EXPECT_EQ(text_of(graph, 1), "%1 = leaky_relu %0 slope=0.25 : f32[2]");
  const ir::Graph expanded = passes::expand(graph, on(cpu()).devices);
  EXPECT_EQ(expanded[expanded.outputs[0]].op, prim::select);
  EXPECT_THAT(to_string(expanded), testing::HasSubstr("fill value=0.25 : f32[2]"));
}

TEST(Hoist, WidensAConstantOnceUnlessItsReaderCan) {
  const auto setup_for = [](const ir::Abilities& device) {
    TestGraph g;
    const Expr x = g.parameter({5, 3});
    const Expr weight = g.parameter({3, 7}, f16, {.constant = true});
    passes::Options options = on(device);
    options.is_function = true;
    return passes::hoist(g.returning({apply(prim::matmul, x, weight.to(f32))}), options).setup;
  };
  EXPECT_FALSE(setup_for(cpu()));
  ir::Abilities plain = cpu();
  plain.objection_to_kernel = [](const ir::Kernel& kernel) {
    return kernel.operands[1].is_widened ? "no" : "";
  };
  EXPECT_EQ(to_string(setup_for(plain).value_or(ir::Graph())),
            "%0 = parameter index=1 : f16[3, 7]\n"
            "%1 = cast %0 : f32[3, 7]\n"
            "return %1\n");
}

TEST(Effects, AreNeitherMergedNorDropped) {
  TestGraph g;
  const Expr x = g.parameter({2});
  for (int i = 0; i < 2; ++i) {
    const Expr unread({prim::reserve, ir::Reserve{ir::slot_symbol(0, {}), 0, 4}}, ir::Operands());
  }
  const ir::Plan plan = lowered(g.returning({-x}));
  EXPECT_EQ(std::ranges::count(plan.steps, ir::Action::reserve, &ir::Step::action), 2);
}

TEST(Functionalize, ComposesViews) {
  TestGraph g;
  const Expr row = g.parameter({3, 4}).transposed(0, 1).viewed({{3}, {1}, 6});
  EXPECT_EQ(live(passes::functionalize(g.returning({row}))),
            "%0 = parameter index=0 : f32[3, 4]\n"
            "%1 = view %0 strides=[4] offset=2 : f32[3]\n"
            "return %1\n");
}

TEST(Functionalize, AWriteOverEverythingForgetsTheOldValue) {
  TestGraph g;
  const Expr x = g.parameter({3, 4});
  EXPECT_EQ(live(passes::functionalize(g.returning({written(x, g.parameter({4, 3}), {1, 4}, 0)}))),
            "%0 = parameter index=1 : f32[4, 3]\n"
            "%1 = view %0 strides=[1, 3] offset=0 : f32[3, 4]\n"
            "return %1\n");
}

TEST(Functionalize, AWriteToAPartIsAnUpdate) {
  TestGraph g;
  const Expr x = g.parameter({3, 4});
  EXPECT_EQ(live(passes::functionalize(g.returning({written(x, g.parameter({3}), {4}, 3)}))),
            "%0 = parameter index=0 : f32[3, 4]\n"
            "%1 = parameter index=1 : f32[3]\n"
            "%2 = update %0, %1 strides=[4] offset=3 : f32[3, 4]\n"
            "return %2\n");
}

TEST(Simplify, MergesEqualNodesAndKeepsEveryRounding) {
  TestGraph g;
  const Expr x = g.parameter({2});
  const Expr first = apply(prim::exp, x);
  const Expr sum = first + apply(prim::exp, x.to(f64).to(f32));
  EXPECT_EQ(live(passes::simplify(g.returning({sum.to(f16).to(f32)}))),
            "%0 = parameter index=0 : f32[2]\n"
            "%1 = exp %0 : f32[2]\n"
            "%2 = add %1, %1 : f32[2]\n"
            "%3 = cast %2 : f16[2]\n"
            "%4 = cast %3 : f32[2]\n"
            "return %4\n");
}

TEST(Decompose, ADriverWithoutMatmulGetsOneLoop) {
  TestGraph g;
  const Expr x = g.parameter({5, 3});
  const ir::Plan plan = lowered(g.returning({apply(prim::matmul, x, g.parameter({3, 7}))}),
                                {.has_kernel_for = [](ir::Op) { return false; }});
  ASSERT_EQ(plan.steps.size(), 1U);
  EXPECT_FALSE(plan.steps[0].kernel->primitive);
  EXPECT_EQ(plan.steps[0].kernel->loop.rank(), 3);
}

TEST(Fuse, SplitsAnAxisRatherThanDivideByIt) {
  TestGraph g;
  const ir::Plan plan = lowered(g.returning({flat(g.parameter({6, 8}).transposed(0, 1))}));
  ASSERT_EQ(plan.steps.size(), 1U);
  EXPECT_EQ(plan.steps[0].kernel->loop.rank(), 2);
  EXPECT_EQ(plan.steps[0].kernel->loop.size(), 2);  // A load and a store.
}

TEST(PlanMemory, OverwritesOnlyWhatNothingNeeds) {
  const auto overwritten = [](bool is_overwritable, bool is_returned) {
    TestGraph g;
    const Expr x = g.parameter({3, 4}, f32, {.overwritable = is_overwritable});
    const Expr updated = written(x, g.parameter({3}), {4}, 3);
    return lowered(g.returning({updated, is_returned ? x : updated})).overwritten;
  };
  EXPECT_THAT(overwritten(true, false), ElementsAre(0));
  EXPECT_THAT(overwritten(true, true), IsEmpty());
  EXPECT_THAT(overwritten(false, false), IsEmpty());
}

TEST(Verify, CatchesAWrongTypeAndAMissingBuffer) {
  TestGraph g;
  ir::Graph graph = g.returning({apply(prim::exp, g.parameter({2}))});
  ir::Plan plan = lowered(graph);
  plan.steps[0].allocate.clear();
  EXPECT_THAT(error_from(ErrorKind::internal, [&] { passes::verify(plan); }),
              testing::HasSubstr("does not exist"));
  graph.nodes.back().type.shape = {3};
  EXPECT_THAT(error_from(ErrorKind::internal, [&] { passes::verify(graph); }),
              testing::HasSubstr("shape rule"));
}

}  // namespace
}  // namespace lt::test
