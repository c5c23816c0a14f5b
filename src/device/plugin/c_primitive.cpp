#include "device/plugin/c_primitive.h"

#include <algorithm>
#include <array>

#include "ir/primitives/indexing.h"
#include "ir/primitives/linalg.h"
#include "ir/primitives/nn/convolution.h"
#include "ir/primitives/nn/normalization.h"
#include "ir/primitives/products.h"
#include "ir/primitives/quantized.h"
#include "ir/primitives/selection.h"

namespace lt::device {
namespace {

/// A primitive that lt/driver.h has. The names of its attributes are part of that interface.
struct Row {
  const ir::Primitive* primitive;
  lt_primitive_kind kind;
  int since_minor;
  // Which attributes go into the three unnamed fields of version 1.0.
  std::string_view option{};
  std::string_view value{};
  std::array<std::string_view, 3> settings{};
};

constexpr std::array kRows = {
    Row{&prim::matmul, LT_MATMUL, 0},
    Row{&prim::convolution, LT_CONVOLUTION, 0, {}, "groups", {"stride", "padding", "dilation"}},
    Row{&prim::attention, LT_ATTENTION, 0, "causal", "scale"},
    Row{&prim::scatter, LT_SCATTER, 0, "combine"},
    Row{&prim::cumulative, LT_SCAN, 0, "multiply"},
    Row{&prim::argsort, LT_ARGSORT, 0, "descending"},
    Row{&prim::search, LT_SEARCH, 0, "right"},
    Row{&prim::count, LT_COUNT, 0},
    Row{&prim::nonzero, LT_NONZERO, 0, {}, "padding"},
    Row{&prim::histogram, LT_HISTOGRAM, 0},
    Row{&prim::unique, LT_UNIQUE, 1},
    Row{&prim::svd, LT_SVD, 1},
    Row{&prim::eigh, LT_EIGH, 1},
    Row{&prim::softmax, LT_SOFTMAX, 1},
    Row{&prim::log_softmax, LT_LOG_SOFTMAX, 1},
    Row{&prim::layer_norm, LT_LAYER_NORM, 1},
    Row{&prim::rms_norm, LT_RMS_NORM, 1},
    Row{&prim::channels_last_convolution, LT_CHANNELS_LAST_CONVOLUTION, 1},
    Row{&prim::filter_gradient, LT_FILTER_GRADIENT, 1},
    Row{&prim::bounded_attention, LT_BOUNDED_ATTENTION, 1},
    Row{&prim::attention_gradient, LT_ATTENTION_GRADIENT, 1},
    Row{&prim::quantized_matmul, LT_QUANTIZED_MATMUL, 1},
};

const Row* row_for(ir::Op op) {
  const auto* found = std::ranges::find(kRows, op.operator->(), &Row::primitive);
  return found != kRows.end() ? found : nullptr;
}

template <class List>
std::int32_t count_of(const List& list) {
  return static_cast<std::int32_t>(list.size());
}

/// A size in a kernel's attributes is a number or the slot of an argument.
lt_number number_for(const Dim& size) {
  return size.is_constant() ? ir::known(size.value()) : lt_number{0, ir::as_factor(size)->id};
}

}  // namespace

bool CPrimitive::exists_for(ir::Op op, int minor) {
  const Row* row = row_for(op);
  return row != nullptr && row->since_minor <= minor;
}

std::vector<lt_number> CPrimitive::values_of(std::span<const std::string_view> names) const {
  std::vector<lt_number> values;
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(named_, name, &Attribute::name);
    if (found != named_.end())
      values.insert(values.end(), found->values.begin(), found->values.end());
  }
  return values;
}

CPrimitive::CPrimitive(const ir::Kernel& kernel) : epilogue_(kernel.loop.c_form()) {
  kernel.attributes.for_each_field([&](const ir::Field& field) {
    Attribute& attribute = named_.emplace_back(Attribute{std::string(field.name), {}});
    std::ranges::transform(numbers_of(field), std::back_inserter(attribute.values), number_for);
  });
  for (const auto& [name, values] : named_)
    attributes_.push_back({name.c_str(), count_of(values), values.data()});
  std::uint32_t constants = 0;
  for (const ir::KernelOperand& x : kernel.operands) {
    if (x.is_constant) constants |= 1U << operands_.size();
    operands_.push_back({x.buffer, static_cast<std::int32_t>(x.dtype), count_of(x.sizes),
                         x.sizes.data(), x.strides.data(), x.offset});
  }
  for (const auto& [buffer, dtype, sizes] : kernel.results)
    outputs_.push_back({buffer, static_cast<std::int32_t>(dtype), count_of(sizes), sizes.data()});

  const Row& row = *row_for(kernel.primitive);
  const auto value_of = [&](const std::string_view& name) {
    const std::vector<lt_number> values = values_of({&name, 1});
    return values.empty() ? ir::known(0) : values.front();
  };
  settings_ = values_of(row.settings);
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the last field is a pointer.
  primitive_ = {.struct_size = LT_STRUCT_SIZE(lt_primitive, argument_bounds),
                .kind = row.kind,
                .type = static_cast<std::int32_t>(kernel.dtype),
                .operand_count = count_of(operands_),
                .operands = operands_.data(),
                .result = outputs_[0].buffer,
                .result_rank = outputs_[0].rank,
                .result_sizes = outputs_[0].sizes,
                .settings = settings_.data(),
                .value = value_of(row.value),
                .option = value_of(row.option).value,
                .attribute_count = count_of(attributes_),
                .attributes = attributes_.data(),
                .output_count = count_of(outputs_),
                .outputs = outputs_.data(),
                .epilogue = kernel.has_epilogue ? &epilogue_ : nullptr,
                .constant_operands = constants,
                .precision = static_cast<std::int32_t>(kernel.precision),
                .bound_count = count_of(kernel.argument_bounds),
                .argument_bounds = kernel.argument_bounds.data()};
}

}  // namespace lt::device
