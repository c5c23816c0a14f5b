#include "device/plugin/plugin_driver.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "device/cpu/kernel_table.h"
#include "device/plugin/c_primitive.h"
#include "device/plugin/plugin_kernel.h"
#include "ir/loop/loop_math.h"
#include "ir/primitives/indexing.h"
#include "kernels/system/memory.h"

namespace lt::device {
namespace {

using ir::Op;

constexpr std::array kExpandable = {LT_OP_EXP, LT_OP_LOG, LT_OP_TANH, LT_OP_ERF};

lt_operation about(int primitive, int opcode, DType type, DType operand) {
  return {LT_STRUCT_SIZE(lt_operation, operand_type), primitive, opcode, static_cast<int>(type),
          static_cast<int>(operand)};
}

std::string declining(const PluginDevice& device, std::string_view what, DType type,
                      const lt_message& why_not) {
  const std::string remark = text_of(why_not);
  return device.name + " does not take " + std::string(what) + " on " +
         std::string(to_string(type)) + (remark.empty() ? "" : ": ") + remark;
}

bool has_runs(const ir::Kernel& scatter) {
  return !std::ranges::equal(scatter.operands[0].sizes, scatter.operands[1].sizes,
                             [](const lt_number& a, const lt_number& b) {
                               return a.argument == b.argument && a.value == b.value;
                             });
}

bool may_outgrow_32_bits(const ir::Kernel& kernel) {
  // Other arguments, such as the bits of a real number, are no sizes.
  const auto may_be_large = [&](const lt_number& size) {
    return size.argument != LT_NONE &&
           !std::in_range<std::int32_t>(kernel.argument_bounds[size.argument]);
  };
  const auto has_large_size = [&](const auto& tensor) {
    return std::ranges::any_of(tensor.sizes, may_be_large);
  };
  return std::ranges::any_of(kernel.operands, has_large_size) ||
         std::ranges::any_of(kernel.results, has_large_size) ||
         std::ranges::any_of(kernel.operands, [&](const ir::KernelOperand& x) {
           return may_be_large(x.offset) || std::ranges::any_of(x.strides, may_be_large);
         });
}

DType integer_for(const Region& region) {
  constexpr std::array kIntegers = {u8, i16, i32, i64};
  return *std::ranges::find(kIntegers, region.element_bytes, size_of);
}

/// Its arguments are the sizes, the strides and offset of buffer 0, and the strides of buffer 1.
ir::Kernel copying(DType type, int rank) {
  ir::Kernel kernel;
  for (int i = 0; i <= 3 * rank; ++i)
    (i < rank ? kernel.loop.extents : kernel.loop.forms).push_back({0, i});
  kernel.loop.forms.push_back(ir::known(0));
  kernel.loop.instructions = {ir::instruction(LT_OP_LOAD, type),
                              ir::instruction(LT_OP_STORE, type, LT_NONE, 0)};
  for (const int i : {0, 1})
    kernel.loop.instructions[i].buffer = kernel.loop.instructions[i].form = i;
  return kernel;
}

/// From buffer 0 into buffer 1, at the positions in buffer 2. Its argument is their number.
ir::Kernel gathering(DType type, DType index_type) {
  ir::Kernel kernel;
  kernel.loop.extents = {{0, 0}};
  kernel.loop.forms = {ir::known(1), ir::known(0), ir::known(0), ir::known(0)};
  ir::LoopWriter code(kernel.loop.instructions);
  const auto access = [&](lt_instruction step, int buffer, int form) {
    step.buffer = buffer;
    step.form = form;
    return code.add(step);
  };
  const ir::ValueId position =
      code.cast(access(ir::instruction(LT_OP_LOAD, i64), 2, 0), index_type);
  const ir::ValueId element = access(ir::instruction(LT_OP_LOAD, type, position), 0, 1);
  access(ir::instruction(LT_OP_STORE, type, LT_NONE, element), 1, 0);
  return kernel;
}

}  // namespace

PluginDriver::PluginDriver(const lt_driver& table, int index, const std::string& name,
                           ir::DeviceId id)
    : device_{&table, name, id} {
  lt_abilities stated{};
  stated.struct_size = LT_STRUCT_SIZE(lt_abilities, most_buffer_bytes);
  lt_message why{};
  if (const lt_result result = table.open(index, &device_.handle, &stated, &why); result != LT_OK)
    device_.fail("open", result, text_of(why));
  if ((stated.index_bits != 32 && stated.index_bits != 64) ||
      (stated.most_buffers != 0 && stated.most_buffers < 16))
    device_.fail("open", LT_FAILED,
                 "its indices must have 32 or 64 bits, and a launch at least 16 buffers");
  description_.assign(stated.description, strnlen(stated.description, sizeof stated.description));
  most_buffer_bytes_ = stated.most_buffer_bytes;
  const DType index_type = stated.index_bits == 32 ? i32 : i64;
  abilities_ = {
      .name = name,
      .types = stated.types | (1U << LT_BOOL) | (1U << static_cast<unsigned>(index_type)),
      .index_type = index_type,
      .most_buffers = stated.most_buffers,

      .defers_checks = true,
      .has_kernel_for =
          [this](Op op) {
            return device_.table->compile_primitive != nullptr &&
                   CPrimitive::exists_for(op, takes_primitive() != nullptr ? 1 : 0);
          },
      .objection_to_kernel = [this](const ir::Kernel& kernel) { return objection(kernel); },
      .objection_in_loop = [this](Op op, DType type,
                                  DType operand) { return objection(op, type, operand); }};
  const auto is_native = [&](lt_opcode opcode) {
    return takes(about(LT_NONE, opcode, f32, f32), why);
  };
  expands_math_ = abilities_.has(f32) && !std::ranges::all_of(kExpandable, is_native) &&
                  takes_math_as_arithmetic();
}

bool PluginDriver::takes(lt_operation operation, lt_message& why_not) const {
  require_own_drivers();
  why_not.text[0] = '\0';
  return device_.table->takes(device_.handle, &operation, &why_not);
}

bool PluginDriver::takes_math_as_arithmetic() const {
  ir::LoopProgram program = copying(f32, 1).loop;
  for (const lt_opcode opcode : kExpandable) {
    program.instructions.push_back(ir::instruction(opcode, f32, 0));
    program.instructions.push_back(program.instructions[1]);
    program.instructions.back().operands[1] = program.size() - 2;
  }
  program = ir::expand_math(program);
  return std::ranges::all_of(program.instructions, [&](const lt_instruction& step) {
    if (ir::group_of(step.opcode) == ir::OpcodeGroup::basic)
      return abilities_.has(ir::type_of(step));
    DType operand = f32;
    ir::for_each_input(
        step, [&](ir::ValueId input) { operand = ir::type_of(program.instructions[input]); });
    lt_message ignored;
    return abilities_.has(ir::type_of(step)) &&
           takes(about(LT_NONE, step.opcode, ir::type_of(step), operand), ignored);
  });
}

decltype(lt_driver::takes_primitive) PluginDriver::takes_primitive() const {
  const bool is_there = device_.table->struct_size >= LT_STRUCT_SIZE(lt_driver, takes_primitive);
  return is_there ? device_.table->takes_primitive : nullptr;
}

std::string PluginDriver::objection(Op op, DType type, DType operand) const {
  const bool is_gather = op == prim::gather || op == prim::unchecked_gather;
  const bool is_expanded =
      expands_math_ && type == f32 && std::ranges::count(kExpandable, op->opcode) != 0;
  if (is_expanded || (!is_gather && ir::group_of(op->opcode) == ir::OpcodeGroup::basic)) return {};
  lt_message why_not;
  if (takes(about(LT_NONE, is_gather ? LT_OP_LOAD : op->opcode, type, operand), why_not)) return {};
  return is_gather ? declining(device_, "gather", type, why_not)
                   : declining(device_, op->name, operand, why_not);
}

std::string PluginDriver::objection(const ir::Kernel& kernel) const {
  if (kernel.primitive == prim::scatter &&
      accumulates_wider(kernel.dtype, kernel.attributes.as<ir::Scatter>().combine))
    return device_.name + " would round after each term of a scatter";
  if (kernel.primitive == prim::scatter && has_runs(kernel))
    return device_.name + " needs a position for each element of a scatter";
  // Should a size turn out too large for the device, the CPU must run this same kernel.
  if (abilities_.index_type == i32 && may_outgrow_32_bits(kernel)) {
    if (std::string reason = cpu_objection(kernel); !reason.empty()) return reason;
  }
  const CPrimitive primitive(kernel);
  const DType operand = kernel.operands.back().dtype;
  lt_message why_not;
  why_not.text[0] = '\0';
  require_own_drivers();
  const bool is_plain =
      !kernel.has_epilogue && std::ranges::none_of(kernel.operands, &ir::KernelOperand::is_widened);
  const bool is_taken =
      takes_primitive() != nullptr
          ? takes_primitive()(device_.handle, primitive.get(), &why_not)
          : is_plain &&
                takes(about(primitive.get()->kind, LT_NONE, kernel.dtype, operand), why_not);
  return is_taken ? "" : declining(device_, kernel.primitive->name, operand, why_not);
}

std::unique_ptr<Executable> PluginDriver::compile(const ir::Kernel& kernel) const {
  if (!expands_math_ || kernel.loop.size() == 0) return compile_for_plugin(device_, kernel);
  ir::Kernel expanded = kernel;
  expanded.loop = ir::expand_math(kernel.loop);
  return compile_for_plugin(device_, expanded);
}

BufferRef PluginDriver::allocate(std::size_t bytes) const {
  if (most_buffer_bytes_ != 0 && std::cmp_greater(bytes, most_buffer_bytes_)) {
    device_.fail("allocate " + std::to_string(bytes) + " bytes", LT_OUT_OF_MEMORY,
                 "a buffer may have at most " + std::to_string(most_buffer_bytes_));
  }
  return std::make_shared<PluginBuffer>(device_, bytes);
}

bool PluginDriver::can_share_memory() const {
  const lt_driver& table = *device_.table;
  return table.struct_size >= LT_STRUCT_SIZE(lt_driver, address_of) && table.wrap != nullptr &&
         table.address_of != nullptr;
}

BufferRef PluginDriver::borrow(std::shared_ptr<std::byte> memory, std::size_t bytes,
                               Ownership ownership) const {
  return std::make_shared<PluginBuffer>(device_, std::move(memory), bytes, ownership);
}

void PluginDriver::upload(std::span<const std::byte> from, Buffer& to) const {
  if (!from.empty())
    device_.call("upload", device_.table->upload, PluginBuffer::handle_of(to), from.data(),
                 from.size());
}

void PluginDriver::download(const Buffer& from, const Region& region,
                            std::span<std::byte> to) const {
  if (region.count() == 0) return;
  require_own_drivers();
  const auto fetch = [&](void* target, std::size_t bytes) {
    try {
      device_.call("download", device_.table->download, target, PluginBuffer::handle_of(from),
                   region.offset * region.element_bytes, bytes);
    } catch (const Error&) {
      // An earlier download must not write to memory that the exception is about to free.
      lt_message ignored;
      device_.table->synchronize(device_.handle, &ignored);
      throw;
    }
  };
  if (region.is_dense()) return fetch(to.data(), region.bytes());
  const kernels::Block all(region.extent() * region.element_bytes);
  fetch(all.data(), all.size());
  synchronize();
  copy_region(all.data(), {region.element_bytes, region.sizes, region.strides, 0}, to.data());
}

const Executable& PluginDriver::strided_copy(DType type, int rank) const {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Executable>& kernel = copies_[{type, rank}];
  if (!kernel) kernel = compile(copying(type, rank));
  return *kernel;
}

bool PluginDriver::can_copy(const Region& region) const {
  const bool reachable =
      abilities_.index_type == i64 || std::max(region.offset + region.extent(), region.count()) <=
                                          std::numeric_limits<std::int32_t>::max();
  return region.is_dense() || (reachable && abilities_.has(integer_for(region)));
}

void PluginDriver::copy(const Buffer& from, const Region& region, Buffer& to) const {
  if (region.count() == 0) return;
  if (region.is_dense()) {
    return device_.call("copy", device_.table->copy, PluginBuffer::handle_of(to),
                        PluginBuffer::handle_of(from), region.offset * region.element_bytes,
                        region.bytes());
  }
  std::vector<std::int64_t> arguments = region.sizes;
  arguments.insert(arguments.end(), region.strides.begin(), region.strides.end());
  arguments.push_back(region.offset);
  std::int64_t stride = region.count();
  for (const std::int64_t size : region.sizes) arguments.push_back(stride /= size);
  const std::array buffers = {Binding{const_cast<Buffer*>(&from)}, Binding{&to}};
  strided_copy(integer_for(region), static_cast<int>(region.sizes.size()))
      .launch({buffers, arguments});
}

bool PluginDriver::can_gather(DType type) const {
  return abilities_.has(type) && abilities_.has(i64) &&
         objection(prim::gather, type, i64).empty() &&
         (abilities_.index_type == i64 || objection(prim::cast, i32, i64).empty());
}

void PluginDriver::gather(const Buffer& from, DType type, const Buffer& positions,
                          std::int64_t count, Buffer& to) const {
  if (count == 0) return;
  std::unique_lock lock(mutex_);
  std::unique_ptr<Executable>& kernel = gathers_[type];
  if (!kernel) kernel = compile(gathering(type, abilities_.index_type));
  lock.unlock();
  const std::array buffers = {Binding{const_cast<Buffer*>(&from)}, Binding{&to},
                              Binding{const_cast<Buffer*>(&positions)}};
  kernel->launch({buffers, {&count, 1}});
}

void PluginDriver::synchronize() const {
  device_.call("finish its work", device_.table->synchronize);
}

}  // namespace lt::device
