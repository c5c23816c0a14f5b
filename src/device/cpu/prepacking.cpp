#include "device/cpu/prepacking.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "device/cpu/host_buffer.h"
#include "ir/primitives/nn/convolution.h"
#include "ir/primitives/products.h"

namespace lt::device {
namespace {

/// Whether the elements are all those of a buffer of `count`, each once, in any order of the axes.
bool fills_buffer(const PackKey& key, std::int64_t count) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t i = 0; i < key.rank; ++i) {
    if (key.sizes[i] != 1) axes.emplace_back(key.strides[i], key.sizes[i]);
  }
  std::ranges::sort(axes);
  std::int64_t covered = 1;
  for (const auto& [stride, size] : axes) {
    if (stride != covered) return false;
    covered *= size;
  }
  return covered == count && count > 0;
}

/// The packed form, if the use reads a buffer of so many bytes whole, and only in that form.
std::optional<PackKey> packed_form(const ConstantUse& use, std::int64_t bytes) {
  if (use.kernel == nullptr) return {};
  const ir::Kernel& kernel = *use.kernel;
  const bool is_matrix = kernel.primitive == prim::matmul && is_weight(kernel.operands[1]);
  const bool is_filters = kernel.primitive == prim::channels_last_convolution &&
                          has_frozen_filters(kernel) && !may_use_winograd(kernel);
  if (!is_matrix && !is_filters) return {};
  const ir::KernelOperand& weight = kernel.operands[1];
  if (weight.buffer != use.buffer || kernel.operands[0].buffer == use.buffer ||
      std::ranges::count(kernel.loop.instructions, use.buffer, &lt_instruction::buffer) != 0)
    return {};
  PackKey key{is_matrix ? PackKey::Format::matmul_panels : PackKey::Format::filter_panels};
  key.rank = is_matrix ? 2 : weight.sizes.size();
  std::ranges::transform(std::span(weight.sizes).last(key.rank), key.sizes.begin(),
                         &lt_number::value);
  std::ranges::transform(std::span(weight.strides).last(key.rank), key.strides.begin(),
                         &lt_number::value);
  if (is_matrix && std::min(key.sizes[0], key.sizes[1]) <= 1) return {};
  if (!fills_buffer(key, bytes / static_cast<std::int64_t>(size_of(weight.dtype)))) return {};
  return key;
}

}  // namespace

bool is_one_matrix(const ir::KernelOperand& operand) {
  for (std::size_t i = 0; i + 2 < operand.sizes.size(); ++i) {
    if (!ir::is_known(operand.strides[i], 0) && !ir::is_known(operand.sizes[i], 1)) return false;
  }
  return true;
}

bool is_frozen(const ir::KernelOperand& operand, std::size_t dimensions) {
  const auto is_fixed = [](const lt_number& number) { return number.argument == LT_NONE; };
  return operand.is_constant && is_fixed(operand.offset) &&
         std::ranges::all_of(std::span(operand.sizes).last(dimensions), is_fixed) &&
         std::ranges::all_of(std::span(operand.strides).last(dimensions), is_fixed);
}

bool may_use_winograd(const ir::Kernel& convolution) {
  const std::vector<lt_number>& sizes = convolution.operands[1].sizes;
  return convolution.precision >= Precision::relaxed && has_frozen_filters(convolution) &&
         ir::is_known(sizes[0], 1) && sizes.size() == 5 && ir::is_known(sizes[3], 3) &&
         ir::is_known(sizes[4], 3);
}

BufferRef prepacked_if_possible(BufferRef constant, std::int64_t bytes,
                                std::span<const ConstantUse> uses) {
  if (uses.empty()) return constant;
  const std::optional<PackKey> form = packed_form(uses.front(), bytes);
  const auto agrees = [&](const ConstantUse& use) { return packed_form(use, bytes) == form; };
  if (!form || !std::ranges::all_of(uses, agrees)) return constant;
  return HostBuffer::prepacked_for(std::static_pointer_cast<HostBuffer>(constant), *form);
}

}  // namespace lt::device
