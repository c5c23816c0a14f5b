#include "runtime/lazy/size_pattern.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/integer.h"
#include "ir/primitives/control_flow.h"
#include "ir/primitives/nn/convolution.h"
#include "ir/primitives/structural.h"
#include "ir/size/layout.h"

namespace lt::runtime {
namespace {

/// Whether operators put symbols into the field. Kernels may count on numbers in any other, such
/// as a convolution's stride.
bool may_be_symbolic(const ir::Field& field) {
  constexpr std::array<std::string_view, 9> kSizes = {
      "strides", "offset", "length", "starts", "rows", "bins", "count", "output", "symbol"};
  return std::holds_alternative<ir::Constant*>(field.value) ||
         std::holds_alternative<std::vector<ir::Constant>*>(field.value) ||
         std::ranges::count(kSizes, field.name) != 0;
}

std::uint64_t structure_of(const ir::Node& node) {
  std::uint64_t hash = ir::mix(std::hash<std::string_view>()(node.op->name),
                               (node.type.shape.size() * 16) + static_cast<int>(node.type.dtype));
  for (const ir::NodeId input : node.inputs) hash = ir::mix(hash + 1, input);
  node.attributes.for_each_field([&](const ir::Field& field) {
    if (may_be_symbolic(field)) return;
    for (const Dim& number : numbers_of(field)) hash = ir::mix(hash + 1, ir::hash(number));
  });
  return hash;
}

/// An argument with bounds is no free one: they come from sizes, and would change with them.
bool is_free_argument(const ir::Constant* constant) {
  return constant != nullptr && constant->is_argument() && constant->argument_range == ir::Range();
}

void replace_in_attributes(ir::Operation& operation, FunctionRef<Dim(const Dim&)> replace) {
  operation.attributes = operation.attributes.with_sizes([&](Dim& size, ir::Constant* constant) {
    if (is_free_argument(constant)) return;
    size = replace(size);
    if (constant != nullptr) constant->argument_range.reset();
  });
}

std::int64_t constant_term(const Dim& size) {
  if (size.is_constant()) return size.value();
  const ir::Term& last = ir::Polynomial::of(size)->terms.back();
  return last.factors.empty() ? last.coefficient : 0;
}

bool is_recorded_symbol(const ir::Factor& factor) {
  return factor.kind == ir::Factor::Kind::declared;
}

}  // namespace

void replace_sizes(ir::Operation& operation, FunctionRef<Dim(const Dim&)> replace) {
  for (Dim& size : operation.type.shape) size = replace(size);
  replace_in_attributes(operation, replace);
}

SizeSample::SizeSample(const ir::Graph& graph) {
  const auto add = [&](const Dim& recorded) {
    const Dim size = ir::with_known(recorded);
    numbers.push_back(constant_term(size));
    rests.push_back(size.is_constant() ? 0 : size - numbers.back());
  };
  for (const ir::Node& node : graph.nodes) {
    for (const Dim& size : node.type.shape) {
      add(size);
      // The strides and offsets of an empty tensor follow no rule.
      may_share = may_share && (numbers.back() > 0 || !rests.back().is_constant());
    }
    node.attributes.for_each_size([&](const Dim& size, const ir::Constant* constant) {
      if (!is_free_argument(constant)) add(size);
    });
    // The kernel is chosen by the shape of the filters, so layers that differ in it share no plan.
    if (node.op == prim::channels_last_convolution) {
      for (const Dim& size : graph[node.inputs[1]].type.shape)
        structure = ir::mix(structure, ir::hash(size));
    }
    // Another device may leave to the CPU what has no bound, and a body has sizes of its own.
    may_share = may_share && node.device == ir::kCpu && !has_bodies(node);
    structure = ir::mix(ir::mix(structure, structure_of(node)), numbers.size());
  }
  for (const auto* list : {&graph.outputs, &graph.held}) {
    for (const ir::NodeId id : *list) structure = ir::mix(structure + list->size(), id);
  }
}

/// Goes through the graph in order, and gives each number the simplest expression that fits it in
/// all samples. Equal numbers get equal expressions, which is what the shape rules ask for.
class SizePattern::Inference {
 public:
  Inference(SizePattern& pattern, std::span<const Dim> rests, std::span<const SizeNumbers> samples)
      : pattern_(&pattern), rests_(rests), samples_(samples), slots_(samples.size()) {
    pattern.sizes_.resize(rests.size());
  }

  void run(const ir::Graph& graph) && {
    types_.reserve(graph.nodes.size());
    for (const ir::Node& node : graph.nodes) add(node);
  }

 private:
  /// A number's value in each sample.
  using Column = std::vector<std::int64_t>;

  void add(ir::Node node) {
    std::vector<const ir::TensorType*> operands;
    operands.reserve(node.inputs.size());
    for (const ir::NodeId input : node.inputs) operands.push_back(&types_[input]);
    const std::size_t first = next_;
    // These declare their sizes, and the shape rule gives those of any other.
    const bool declares = operands.empty() || node.op == prim::view || node.op == prim::result;
    nearby_ = operands;
    if (declares) {
      for (Dim& size : node.type.shape) size = guess(next_++, /*is_extent=*/true);
      nearby_.push_back(&node.type);
    }
    next_ = first + node.type.shape.size();
    replace_in_attributes(node, [&](const Dim& /*size*/) { return guess(next_++, false); });
    if (!declares) {
      node.type = ir::infer_type(node, operands);
      for (std::size_t i = 0; i < node.type.shape.size(); ++i) {
        const Dim size = node.type.shape[i] - rests_[first + i];
        ensure(!ir::any_factor(size, is_recorded_symbol),
               "a measured size changes with the others");
        pattern_->sizes_[first + i] = size;
        if (!size.is_constant()) known_.try_emplace(column_at(first + i), size);
      }
    }
    types_.push_back(std::move(node.type));
  }

  Column column_at(std::size_t position) const {
    Column column;
    for (const SizeNumbers& sample : samples_) column.push_back(sample[position]);
    return column;
  }

  Column column_of(const Dim& size) const {
    Column column;
    for (const std::vector<std::int64_t>& slots : slots_)
      column.push_back(ir::evaluate(size, slots));
    return column;
  }

  Dim guess(std::size_t position, bool is_extent) {
    const Column column = column_at(position);
    Dim& size = pattern_->sizes_[position] = column[0];
    if (std::ranges::count(column, column[0]) != std::ssize(column)) {
      const auto [found, is_new] = known_.try_emplace(column);
      if (is_new) found->second = explain(position, column, is_extent);
      size = found->second;
    }
    return size + rests_[position];
  }

  /// What the sizes, strides and offsets of a node tend to be multiples of: runs of its own or its
  /// operands' dimensions.
  std::vector<Dim> nearby_products() const {
    constexpr std::size_t kMostTypes = 4;
    std::vector<Dim> products;
    for (const ir::TensorType* type :
         std::span(nearby_).last(std::min(nearby_.size(), kMostTypes))) {
      for (std::size_t end = type->shape.size(); end > 0; --end) {
        Dim product = 1;
        for (std::size_t i = end; i > 0 && !ir::any_factor(type->shape[i - 1], is_recorded_symbol);
             --i)
          products.push_back(product = product * type->shape[i - 1]);
      }
    }
    return products;
  }

  /// `a * size + b`, if some integers make that fit.
  std::optional<Dim> affine_in(const Dim& size, const Column& y) const {
    const Column x = column_of(size);
    const auto other = std::ranges::find_if(x, [&](std::int64_t value) { return value != x[0]; });
    const auto is_small = [](std::int64_t value) { return std::in_range<std::int32_t>(value); };
    if (other == x.end() || !std::ranges::all_of(x, is_small) || !std::ranges::all_of(y, is_small))
      return {};
    const std::int64_t slope = (y[other - x.begin()] - y[0]) / (*other - x[0]);
    if (!is_small(slope)) return {};
    for (std::size_t i = 1; i < x.size(); ++i) {
      if (y[i] - y[0] != slope * (x[i] - x[0])) return {};
    }
    return size * slope + (y[0] - (slope * x[0]));
  }

  Dim explain(std::size_t position, const Column& column, bool is_extent) {
    constexpr std::size_t kMostSymbolsTried = 8;
    const std::vector<Dim> products = nearby_products();
    std::vector<Dim> candidates = products;
    // The length of a concatenation.
    for (std::size_t axis = 0; nearby_.size() > 1 && axis < nearby_[0]->shape.size(); ++axis) {
      Dim sum = 0;
      for (const ir::TensorType* type : nearby_)
        sum = sum + (axis < type->shape.size() ? type->shape[axis] : 0);
      if (!ir::any_factor(sum, is_recorded_symbol)) candidates.push_back(sum);
    }
    for (std::size_t i = 0; i < std::min(pattern_->sources_.size(), kMostSymbolsTried); ++i)
      candidates.push_back(
          ir::slot_symbol(static_cast<std::int64_t>(i), pattern_->sources_[i].range));
    for (const Dim& candidate : candidates) {
      if (column_of(candidate) == column) return candidate;
    }
    for (const Dim& candidate : candidates) {
      if (std::optional<Dim> size = affine_in(candidate, column)) return *size;
    }
    return new_symbol(position, column, is_extent ? 1 : largest_divisor(products, column),
                      is_extent && rests_[position].is_constant() ? 1 : 0);
  }

  /// An offset that is known to be a number of whole rows lets a loop index without dividing.
  Dim largest_divisor(const std::vector<Dim>& sizes, const Column& column) const {
    Dim best = 1;
    for (const Dim& size : sizes) {
      const Column units = column_of(size);
      const auto divides = [](std::int64_t unit, std::int64_t n) {
        return unit > 0 && n % unit == 0;
      };
      if (std::ranges::equal(units, column, divides) && units[0] > column_of(best)[0]) best = size;
    }
    return best;
  }

  Dim new_symbol(std::size_t position, const Column& column, const Dim& unit, std::int64_t least) {
    const ir::Range range{std::ranges::min(column) >= least ? least : kLowest, kHighest};
    const Column units = column_of(unit);
    for (std::size_t i = 0; i < column.size(); ++i) slots_[i].push_back(column[i] / units[i]);
    pattern_->sources_.push_back({position, unit, range});
    return ir::slot_symbol(std::ssize(pattern_->sources_) - 1, range) * unit;
  }

  SizePattern* pattern_;
  std::span<const Dim> rests_;
  std::span<const SizeNumbers> samples_;
  std::vector<std::vector<std::int64_t>> slots_;  ///< For each sample.
  std::map<Column, Dim> known_;
  std::vector<ir::TensorType> types_;
  std::vector<const ir::TensorType*> nearby_;
  std::size_t next_ = 0;
};

SizePattern::SizePattern(const ir::Graph& graph, std::span<const Dim> rests,
                         std::span<const SizeNumbers> samples) {
  Inference(*this, rests, samples).run(graph);
}

std::optional<std::vector<std::int64_t>> SizePattern::match(const SizeNumbers& numbers) const {
  if (numbers.size() != sizes_.size()) return {};
  std::vector<std::int64_t> slots;
  for (const Source& source : sources_) {
    slots.push_back(floor_divide(numbers[source.position], ir::evaluate(source.unit, slots)));
    if (slots.back() < source.range.min) return {};
  }
  const auto gives = [&](const Dim& size, std::int64_t number) {
    return ir::evaluate(size, slots) == number;
  };
  return std::ranges::equal(sizes_, numbers, gives) ? std::optional(std::move(slots))
                                                    : std::nullopt;
}

}  // namespace lt::runtime
