#include "passes/passes.h"

#include "support/tensors.h"

namespace lt::test {
namespace {

using ir::NodeId;
using ir::Op;
using testing::ElementsAre;
using testing::IsEmpty;

struct Builder {
  NodeId parameter(const Shape& shape, DType dtype = f32) {
    graph.parameters.push_back({.overwritable = true});
    return graph.add({.type = {dtype, shape}, .option = std::ssize(graph.parameters) - 1}, {}, 0);
  }
  NodeId apply(Op op, std::vector<NodeId> inputs) { return graph.add({op}, std::move(inputs), 0); }
  NodeId cast(NodeId x, DType dtype) { return graph.add({Op::cast, {dtype, {}}}, {x}, 0); }
  NodeId view(NodeId x, ir::Layout layout) {
    return graph.add(view_operation(std::move(layout)), {x}, 0);
  }
  NodeId write(NodeId x, NodeId y, std::vector<Dim> strides, int offset) {
    return graph.add({Op::write, {}, std::move(strides), offset}, {x, y}, 0);
  }
  const ir::Graph& returning(std::vector<NodeId> outputs) {
    graph.outputs = std::move(outputs);
    return graph;
  }

  ir::Graph graph;
};

std::string live(const ir::Graph& graph) { return to_string(passes::remove_dead_code(graph)); }

ir::Plan lowered(const ir::Graph& graph, const ir::Abilities& device = {}) {
  return passes::lower(graph, {true, [&](ir::DeviceId) -> const ir::Abilities& { return device; }});
}

TEST(Functionalize, ComposesViews) {
  Builder b;
  const NodeId transposed = b.view(b.parameter({3, 4}), {{4, 3}, {1, 4}, 0});
  EXPECT_EQ(live(passes::functionalize(b.returning({b.view(transposed, {{3}, {1}, 6})}))),
            "%0 = parameter #0 : f32[3, 4]\n"
            "%1 = view %0 at 2 by [4] : f32[3]\n"
            "return %1\n");
}

TEST(Functionalize, AWriteOverEverythingForgetsTheOldValue) {
  Builder b;
  const NodeId x = b.parameter({3, 4});
  EXPECT_EQ(live(passes::functionalize(b.returning({b.write(x, b.parameter({4, 3}), {1, 4}, 0)}))),
            "%0 = parameter #1 : f32[4, 3]\n"
            "%1 = view %0 at 0 by [1, 3] : f32[3, 4]\n"
            "return %1\n");
}

TEST(Functionalize, AWriteToAPartIsAnUpdate) {
  Builder b;
  const NodeId x = b.parameter({3, 4});
  EXPECT_EQ(live(passes::functionalize(b.returning({b.write(x, b.parameter({3}), {4}, 3)}))),
            "%0 = parameter #0 : f32[3, 4]\n"
            "%1 = parameter #1 : f32[3]\n"
            "%2 = update %0, %1 at 3 by [4] : f32[3, 4]\n"
            "return %2\n");
}

TEST(Simplify, MergesEqualNodesAndKeepsEveryRounding) {
  Builder b;
  const NodeId x = b.parameter({2});
  const NodeId same = b.cast(b.cast(x, f64), f32);
  const NodeId sum = b.apply(Op::add, {b.apply(Op::exp, {x}), b.apply(Op::exp, {same})});
  EXPECT_EQ(live(passes::simplify(b.returning({b.cast(b.cast(sum, f16), f32)}))),
            "%0 = parameter #0 : f32[2]\n"
            "%1 = exp %0 : f32[2]\n"
            "%2 = add %1, %1 : f32[2]\n"
            "%3 = cast %2 : f16[2]\n"
            "%4 = cast %3 : f32[2]\n"
            "return %4\n");
}

TEST(Decompose, ADriverWithoutMatmulGetsOneLoop) {
  Builder b;
  const NodeId x = b.parameter({5, 3});
  const ir::Graph& graph = b.returning({b.apply(Op::matmul, {x, b.parameter({3, 7})})});
  const ir::Plan plan = lowered(
      graph, {.objection = [](Op op, DType, DType) { return op == Op::matmul ? "no" : ""; }});
  ASSERT_EQ(plan.steps.size(), 1U);
  EXPECT_EQ(plan.steps[0].kernel.large, std::nullopt);
  EXPECT_EQ(plan.steps[0].kernel.loop.rank(), 3);
}

TEST(Fuse, SplitsAnAxisRatherThanDivideByIt) {
  Builder b;
  const NodeId transposed = b.view(b.parameter({6, 8}), {{8, 6}, {1, 8}, 0});
  const ir::Plan plan = lowered(b.returning({b.view(transposed, {{48}, {1}, 0})}));
  ASSERT_EQ(plan.steps.size(), 1U);
  EXPECT_EQ(plan.steps[0].kernel.loop.rank(), 2);
  EXPECT_EQ(plan.steps[0].kernel.loop.size(), 2);  // A load and a store.
}

TEST(PlanMemory, OverwritesOnlyWhatNothingNeeds) {
  Builder b;
  const NodeId x = b.parameter({3, 4});
  const NodeId updated = b.write(x, b.parameter({3}), {4}, 3);
  EXPECT_THAT(lowered(b.returning({updated})).overwritten, ElementsAre(0));
  EXPECT_THAT(lowered(b.returning({updated, x})).overwritten, IsEmpty());
  b.graph.parameters[0].overwritable = false;
  EXPECT_THAT(lowered(b.returning({updated})).overwritten, IsEmpty());
}

TEST(Verify, CatchesAWrongTypeAndAMissingBuffer) {
  Builder b;
  const NodeId y = b.apply(Op::exp, {b.parameter({2})});
  ir::Plan plan = lowered(b.returning({y}));
  plan.steps[0].allocate.clear();
  EXPECT_THAT(error_from(ErrorKind::internal, [&] { passes::verify(plan); }),
              testing::HasSubstr("does not exist"));
  b.graph.nodes[y].type.shape = {3};
  EXPECT_THAT(error_from(ErrorKind::internal, [&] { passes::verify(b.graph); }),
              testing::HasSubstr("shape rule"));
}

}  // namespace
}  // namespace lt::test
