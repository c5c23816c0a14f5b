// Writes a group down as a kernel, with the buffers and run-time numbers that it is launched with.

#include <algorithm>
#include <utility>

#include <limits>
#include "base/ensure.h"
#include "ir/primitives/indexing.h"
#include "passes/fusion/group.h"
#include "passes/fusion/loop_space.h"

namespace lt::passes {
namespace {

using ir::NodeId;
using ir::ValueId;

/// For each element, whether no store needs it except along the row or through a reduction.
std::vector<bool> needed_only_in_row(const ir::Graph& graph, const Group& group) {
  std::vector<bool> only(group.elements.size(), true);
  std::vector<int> pending;
  for (const Store& store : group.stores) {
    if (!ir::mentions(store.index, group.axes[group.row])) pending.push_back(store.element);
  }
  while (!pending.empty()) {
    const int id = pending.back();
    pending.pop_back();
    const Element& element = group.elements[id];
    if (only[id] && graph[element.node].kind() != ir::OpKind::reduction) {
      pending.insert(pending.end(), element.operands.begin(), element.operands.end());
    }
    only[id] = false;
  }
  return only;
}

class StepWriter {
 public:
  StepWriter(const ir::Graph& graph, Group group, const std::vector<ir::BufferId>& buffers,
             const ir::Abilities& device)
      : graph_(&graph), buffers_(&buffers), device_(&device), group_(std::move(group)) {}

  ir::Step run() && {
    step_.origin = node(group_.root).origin;
    step_.device = node(group_.root).device;
    if (group_.large != ir::kNoNode) write_large();
    if (!group_.stores.empty()) write_loop();
    step_.arguments = std::move(arguments_.sizes);
    step_.kernel = std::make_shared<const ir::Kernel>(std::move(kernel_));
    return std::move(step_);
  }

 private:
  const ir::Node& node(NodeId id) const { return (*graph_)[id]; }

  lt_number number(const Dim& size) { return arguments_.number(size); }

  int buffer(NodeId id, bool written = false) {
    std::vector<ir::Access>& accesses = step_.accesses;
    const auto found = std::ranges::find(accesses, (*buffers_)[id], &ir::Access::buffer);
    const auto position = static_cast<int>(found - accesses.begin());
    if (found == accesses.end()) accesses.push_back({(*buffers_)[id], written});
    return position;
  }

  void write_large() {
    const ir::Node& large = node(group_.large);
    kernel_ = describe_kernel(*graph_, large, group_.placements, arguments_);
    kernel_.has_epilogue = !group_.stores.empty();
    step_.action = large.op->action;
    if (large.defines_symbol()) step_.defined_slot = large.defined_symbol();
    if (const auto& failure = large.op->failure)
      step_.checks.push_back({*failure, 0, large.origin});

    for (ir::KernelResult& result : kernel_.results) result.buffer = LT_NONE;
    if (!large.has_results()) kernel_.results[0].buffer = buffer(group_.large, /*written=*/true);
    for (const NodeId result : group_.results) {
      const auto position = static_cast<std::size_t>(node(result).as<ir::Result>().index);
      kernel_.results.resize(std::max(kernel_.results.size(), position + 1));
      kernel_.results[position].buffer = buffer(result, /*written=*/true);
    }
    if (large.op->edits_operand) {
      ir::Access& target = step_.accesses[kernel_.results[0].buffer];
      target.starts_as = (*buffers_)[large.inputs[0]];
      group_.placements.erase(group_.placements.begin());
      if (std::ranges::count(large.inputs, large.inputs[0]) == 1)
        target.may_replace = {target.starts_as};
      const Shape& starts = node(large.inputs[1]).type.shape;
      const Shape runs = {ir::product(starts),
                          ir::run_length(starts, node(large.inputs[2]).type.shape)};
      step_.footprints = {{kernel_.results[0].buffer, large.type.dtype, ir::row_major(runs),
                           buffer(large.inputs[1])}};
    }
    for (std::size_t i = 0; i < kernel_.operands.size(); ++i)
      kernel_.operands[i].buffer = buffer(group_.placements[i].node);
  }

  void write_loop() {
    arrange_axes(group_);
    values_.assign(group_.elements.size(), LT_NONE);
    guards_ = values_;
    if (group_.row != kNone && group_.extents[group_.row].min() < 1)
      in_row_ = needed_only_in_row(*graph_, group_);
    for (const Store& store : group_.stores) write_element(store.element);
    for (const Store& store : group_.stores) {
      lt_instruction next = access(LT_OP_STORE, store.node, store.index);
      next.operands[1] = values_[store.element];
      code_.add(next);
      note_reuse(store, next.buffer);
    }
    merge_axes(group_.extents, forms_, group_.row != kNone || group_.large != ir::kNoNode);
    ir::LoopProgram& loop = kernel_.loop;
    loop = without_dead_code(std::move(loop));
    loop.has_row = group_.row != kNone;
    loop.extents = arguments_.numbers(group_.extents);
    for (const ir::Affine& form : forms_) {
      std::ranges::copy(arguments_.numbers(form.strides), std::back_inserter(loop.forms));
      loop.forms.push_back(number(form.offset));
    }
  }

  /// Lists the buffers that the store could overwrite as it goes.
  void note_reuse(const Store& store, int position) {
    ir::Access& target = step_.accesses[position];
    const ir::Node& stored = node(store.node);
    const auto only_read_in_step = [&](NodeId id) {
      return std::ranges::count(group_.placements, id, &Placement::node) == 0 &&
             std::ranges::all_of(group_.elements, [&](const Element& e) {
               return e.node != id || e.source != Element::Source::loaded ||
                      ir::same(e.index, store.index);
             });
    };
    if (stored.op == prim::update) {
      if (node(stored.inputs[0]).op == prim::uninitialized) return;
      target.starts_as = (*buffers_)[stored.inputs[0]];
      step_.footprints = {{position, stored.type.dtype,
                           coalesced(layout_of(stored, node(stored.inputs[1]).type.shape))}};
      if (only_read_in_step(stored.inputs[0])) target.may_replace = {target.starts_as};
      return;
    }
    for (const Element& e : group_.elements) {
      const ir::TensorType& type = node(e.node).type;
      if (e.source != Element::Source::loaded ||
          size_of(type.dtype) != size_of(stored.type.dtype) ||
          !ir::same(ir::product(type.shape), ir::product(stored.type.shape)) ||
          !only_read_in_step(e.node)) {
        continue;
      }
      // The large primitive's tile is the one that is in cache.
      std::vector<ir::BufferId>& list = target.may_replace;
      list.insert(e.node == group_.large ? list.begin() : list.end(), (*buffers_)[e.node]);
    }
  }

  /// Depth first and in operand order, which keeps few values alive at a time.
  void write_element(int first) {
    std::vector<int> pending = {first};
    while (!pending.empty()) {
      const int id = pending.back();
      const std::vector<int>& operands = group_.elements[id].operands;
      const auto missing = std::ranges::find(operands, LT_NONE, [&](int e) { return values_[e]; });
      if (missing != operands.end()) {
        pending.push_back(*missing);
        continue;
      }
      if (values_[id] == LT_NONE) values_[id] = value_of(id);
      pending.pop_back();
    }
  }

  /// A load is safe whatever the lookups give, if they do not move it and could have succeeded.
  bool needs_guard(const Element& self) const {
    if (self.guard == kNone) return false;
    const auto is_looked_up = [](const ir::Factor& factor) {
      return factor.kind == ir::Factor::Kind::looked_up;
    };
    if (self.source != Element::Source::loaded || ir::any_factor(self.index, is_looked_up))
      return true;
    for (int guard = self.guard; guard != kNone; guard = group_.elements[guard].guard) {
      const ir::Node& gather = node(group_.elements[guard].node);
      if (node(gather.inputs[0]).type.shape[gather.as<ir::AlongAxis>().axis].min() < 1) return true;
    }
    return false;
  }

  /// What does not vary along the row runs even if the row is empty, when it may not exist.
  ValueId predicate_of(int id) {
    const Element& self = group_.elements[id];
    const ValueId guard = needs_guard(self) ? guards_[self.guard] : LT_NONE;
    const bool loads_along_row = self.source == Element::Source::loaded && !in_row_.empty() &&
                                 ir::mentions(self.index, group_.axes[group_.row]);
    if (in_row_.empty() || !in_row_[id] || loads_along_row) return guard;
    return combine(LT_OP_AND, guard,
                   code_.apply(LT_OP_LT, size_value(0), size_value(group_.extents[group_.row])));
  }

  ValueId value_of(int id) {
    const Element& self = group_.elements[id];
    const ir::Node& n = node(self.node);
    const ValueId guard = predicate_of(id);
    if (self.source == Element::Source::loaded) {
      lt_instruction load = access(LT_OP_LOAD, self.node, self.index);
      load.predicate = guard;
      return code_.add(load);
    }
    std::array<ValueId, 3> in = {LT_NONE, LT_NONE, LT_NONE};
    std::ranges::transform(self.operands, in.begin(), [&](int e) { return values_[e]; });
    if (self.source == Element::Source::lookup) {
      const Dim& limit = node(n.inputs[0]).type.shape[n.as<ir::AlongAxis>().axis];
      const auto bound = [&](const Dim& size) { return code_.constant(i64, number(size)); };
      const ValueId above = code_.apply(LT_OP_LE, bound(0), in[0]);
      const ValueId inside =
          code_.apply(LT_OP_AND, above, code_.apply(LT_OP_LT, in[0], bound(limit)));
      if (n.op == prim::gather)
        check({ir::DataCheck::Kind::index, limit, n.origin}, inside, in[0], guard);
      guards_[id] = guard == LT_NONE ? inside : code_.apply(LT_OP_AND, guard, inside);
      return code_.cast(in[0], device_->index_type);
    }
    return computed(self, in, guard);
  }

  ValueId constant_of(const ir::Node& fill) {
    const auto& [dtype, bits, range] = fill.as<ir::Fill>().value;
    if (dtype == fill.type.dtype) return code_.constant(dtype, number(bits));
    // It is a size, and a device may have no i64.
    const bool is_small =
        std::in_range<std::int32_t>(bits.min()) && std::in_range<std::int32_t>(bits.max());
    return code_.cast(code_.constant(is_small ? i32 : device_->index_type, number(bits)),
                      fill.type.dtype);
  }

  /// `in` has the values of the element's operands.
  ValueId computed(const Element& self, const std::array<ValueId, 3>& in, ValueId guard) {
    const ir::Node& n = node(self.node);
    if (n.op == prim::fill) return constant_of(n);
    if (n.op == prim::uninitialized) return code_.constant(n.type.dtype, ir::known(0));
    if (n.op == prim::iota) return code_.cast(index_value(self.index), i64);
    if (n.op == prim::view || n.op == prim::reverse) return in[0];
    if (n.op == prim::cast) return code_.cast(in[0], n.type.dtype);
    if (n.kind() == ir::OpKind::gather) {
      // A position for a scatter must be in range even if the check has failed.
      return device_->defers_checks && n.type.dtype == i64
                 ? code_.apply(LT_OP_SELECT, guards_[self.operands[0]], in[1],
                               code_.constant(i64, ir::known(0)))
                 : in[1];
    }
    if (n.op == prim::expect) {
      check({n.as<ir::Expectation>().failure, 0, n.origin}, in[1],
            n.type.dtype == i64 ? in[0] : size_value(0), guard);
      return in[0];
    }
    if ((n.op == prim::div || n.op == prim::rem) && !is_floating(n.type.dtype)) {
      const ValueId usable =
          code_.apply(LT_OP_NE, in[1], code_.constant(n.type.dtype, ir::known(0)));
      check({ir::DataCheck::Kind::divisor, 0, n.origin}, usable, size_value(0), guard);
    }
    return code_.apply(n.op->opcode, in[0], in[1], in[2]);
  }

  void check(ir::DataCheck meaning, ValueId condition, ValueId value, ValueId guard) {
    lt_instruction next = ir::instruction(LT_OP_CHECK, boolean, condition, value);
    next.predicate = guard;
    next.immediate = ir::known(std::ssize(step_.checks));
    step_.checks.push_back(std::move(meaning));
    code_.add(next);
  }

  int form(const ir::Affine& affine) {
    const auto found = std::ranges::find_if(forms_, [&](const ir::Affine& other) {
      return ir::same(other.offset, affine.offset) && ir::same(other.strides, affine.strides);
    });
    const auto position = static_cast<int>(found - forms_.begin());
    if (found == forms_.end()) forms_.push_back(affine);
    return position;
  }

  lt_instruction access(lt_opcode opcode, NodeId id, const Dim& index) {
    const ir::Affine affine = ir::split_affine(index, group_.axes);
    lt_instruction next = ir::instruction(opcode, node(id).type.dtype, sum_of_terms(affine.rest));
    next.buffer = buffer(id, opcode == LT_OP_STORE);
    next.form = form(affine);
    return next;
  }

  ValueId size_value(const Dim& size) { return code_.constant(device_->index_type, number(size)); }

  ValueId index_value(const Dim& index) {
    const ir::Affine affine = ir::split_affine(index, group_.axes);
    if (ir::same(index, affine.offset)) return size_value(index);
    const ValueId rest = sum_of_terms(affine.rest);
    if (ir::same(index, affine.rest)) return rest;
    lt_instruction linear = ir::instruction(LT_OP_INDEX, device_->index_type);
    linear.form = form(affine);
    return combine(LT_OP_ADD, rest, code_.add(linear));
  }

  ValueId sum_of_terms(const Dim& rest) {
    ValueId sum = LT_NONE;
    for (const ir::Term& term : ir::Polynomial::terms_of(rest)) {
      ValueId product = term.coefficient == 1 ? LT_NONE : size_value(term.coefficient);
      for (const ir::FactorRef& factor : term.factors) {
        product = combine(LT_OP_MUL, product, factor_value(factor));
      }
      sum = combine(LT_OP_ADD, sum, product);
    }
    return sum;
  }

  ValueId factor_value(const ir::FactorRef& factor) {
    using Kind = ir::Factor::Kind;
    if (factor->kind == Kind::looked_up) return values_[factor->id];
    const Dim whole = ir::to_dim(ir::Term{1, {factor}});
    if (ir::same(ir::split_affine(whole, group_.axes).rest, 0)) return index_value(whole);
    ensure(factor->kind == Kind::quotient || factor->kind == Kind::remainder,
           "an index applies something other than a division to an axis");
    const ValueId a = index_value(factor->a);
    const ValueId b = index_value(factor->b);
    const bool quotient = factor->kind == Kind::quotient;
    const ValueId truncated = code_.apply(quotient ? LT_OP_DIV : LT_OP_REM, a, b);
    if (ir::provably_le(0, factor->a)) return truncated;
    const ValueId negative = code_.apply(LT_OP_LT, code_.apply(LT_OP_REM, a, b), size_value(0));
    const ValueId floored = code_.apply(LT_OP_ADD, truncated, quotient ? size_value(-1) : b);
    return code_.apply(LT_OP_SELECT, negative, floored, truncated);
  }

  ValueId combine(lt_opcode opcode, ValueId so_far, ValueId next) {
    return so_far == LT_NONE ? next : code_.apply(opcode, so_far, next);
  }

  const ir::Graph* graph_;
  const std::vector<ir::BufferId>* buffers_;
  const ir::Abilities* device_;
  Group group_;
  ir::Step step_;
  ir::Kernel kernel_;
  Arguments arguments_;
  ir::LoopWriter code_{kernel_.loop.instructions};
  std::vector<ir::Affine> forms_;
  std::vector<bool> in_row_;     ///< Of each element, if the row may be empty.
  std::vector<ValueId> values_;  ///< Of each element.
  std::vector<ValueId> guards_;  ///< Of each lookup: whether it and all before it succeeded.
};

/// The sizes of the group that might not fit a 32-bit index, although its device has taken it.
std::vector<Dim> sizes_in_doubt(const ir::Graph& graph, const Group& group) {
  std::vector<Dim> sizes;
  const auto add = [&](const Dim& size) {
    const auto is_listed = [&](const Dim& other) { return ir::same(other, size); };
    if (size.max() > std::numeric_limits<std::int32_t>::max() &&
        std::ranges::none_of(sizes, is_listed))
      sizes.push_back(size);
  };
  const auto add_node = [&](NodeId id) {
    const ir::Node& node = graph[id];
    add(ir::product(node.type.shape));
    if (node.op != prim::fill || node.as<ir::Fill>().value.dtype == node.type.dtype) return;
    add(node.as<ir::Fill>().value.bits);
    add(-node.as<ir::Fill>().value.bits);
  };
  add_node(group.root);
  std::ranges::for_each(group.elements, add_node, &Element::node);
  std::ranges::for_each(group.placements, add_node, &Placement::node);
  std::ranges::for_each(group.results, add_node);
  for (const Placement& placement : group.placements) add(ir::product(placement.layout.sizes));
  return sizes;
}

}  // namespace

ir::Step write_step(const ir::Graph& graph, Group group, const std::vector<ir::BufferId>& buffers,
                    const Devices& devices) {
  const ir::Node& root = graph[group.root];
  const ir::Abilities& device = devices(root.device);
  std::shared_ptr<const ir::OversizeFallback> oversize;
  if (device.index_type == i32 && root.op->action == ir::Action::launch) {
    if (std::vector<Dim> sizes = sizes_in_doubt(graph, group); !sizes.empty()) {
      ir::Step on_cpu = StepWriter(graph, group, buffers, devices(ir::kCpu)).run();
      oversize = std::make_shared<const ir::OversizeFallback>(
          ir::OversizeFallback{std::move(sizes), *on_cpu.kernel, std::move(on_cpu.arguments)});
    }
  }
  ir::Step step = StepWriter(graph, std::move(group), buffers, device).run();
  step.oversize = std::move(oversize);
  return step;
}

}  // namespace lt::passes
