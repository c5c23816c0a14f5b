#include "device/plugin/plugin_kernel.h"

#include <vector>

#include "ir/ensure.h"

namespace lt::device {
namespace {

static_assert(static_cast<int>(ir::Combine::replace) == LT_REPLACE &&
              static_cast<int>(ir::Combine::maximum) == LT_MAXIMUM);

class PluginKernel final : public Executable {
 public:
  PluginKernel(const PluginDevice& device, const ir::Kernel& kernel) : device_(&device) {
    if (!kernel.large) {
      const lt_loop_program program = kernel.loop.c_form();
      device.call("compile a loop", device.table->compile_loop, &program, &handle_);
      return;
    }
    std::vector<lt_operand> operands;
    operands.reserve(kernel.operands.size());
    for (const ir::KernelOperand& x : kernel.operands) {
      operands.push_back({x.buffer, static_cast<std::int32_t>(x.dtype),
                          static_cast<std::int32_t>(x.sizes.size()), x.sizes.data(),
                          x.strides.data(), x.offset});
    }
    const lt_primitive primitive{LT_STRUCT_SIZE(lt_primitive, option),
                                 primitive_kind(*kernel.large).value_or(LT_MATMUL),
                                 static_cast<std::int32_t>(kernel.dtype),
                                 static_cast<std::int32_t>(operands.size()),
                                 operands.data(),
                                 kernel.result,
                                 static_cast<std::int32_t>(kernel.result_sizes.size()),
                                 kernel.result_sizes.data(),
                                 kernel.strides.data(),
                                 kernel.value,
                                 kernel.option};
    ir::ensure(primitive_kind(*kernel.large) && kernel.loop.size() == 0,
               "a plug-in is given what it cannot take");
    device.call("compile a primitive", device.table->compile_primitive, &primitive, &handle_);
  }
  ~PluginKernel() override {
    if (!drivers_are_inherited) device_->table->discard(device_->handle, handle_);
  }

  lt_status launch(const Launch& launch) const override {
    std::vector<lt_buffer*> buffers;
    buffers.reserve(launch.buffers.size());
    for (const Binding& binding : launch.buffers) {
      ir::ensure(binding.offset == 0, "a plug-in's buffer is bound at an offset");
      buffers.push_back(PluginBuffer::handle_of(*binding.buffer));
    }
    const lt_launch call{
        LT_STRUCT_SIZE(lt_launch, first_check),
        static_cast<std::int32_t>(buffers.size()),
        buffers.data(),
        static_cast<std::int32_t>(launch.arguments.size()),
        launch.arguments.data(),
        launch.status != nullptr ? PluginBuffer::handle_of(*launch.status) : nullptr,
        launch.first_check};
    device_->call("launch a kernel", device_->table->launch, handle_, &call);
    return {LT_NONE, 0};
  }

  double working_bytes(std::span<const std::int64_t> /*arguments*/,
                       int /*threads*/) const override {
    return 0;
  }

 private:
  const PluginDevice* device_;
  lt_kernel* handle_ = nullptr;
};

}  // namespace

std::optional<lt_primitive_kind> primitive_kind(ir::Op op) {
  switch (op) {
    case ir::Op::matmul: return LT_MATMUL;
    case ir::Op::convolution: return LT_CONVOLUTION;
    case ir::Op::attention: return LT_ATTENTION;
    case ir::Op::scatter: return LT_SCATTER;
    case ir::Op::scan: return LT_SCAN;
    case ir::Op::argsort: return LT_ARGSORT;
    case ir::Op::search: return LT_SEARCH;
    case ir::Op::count: return LT_COUNT;
    case ir::Op::nonzero: return LT_NONZERO;
    case ir::Op::histogram: return LT_HISTOGRAM;
    default: return std::nullopt;
  }
}

std::unique_ptr<Executable> compile_for_plugin(const PluginDevice& device,
                                               const ir::Kernel& kernel) {
  return std::make_unique<PluginKernel>(device, kernel);
}

}  // namespace lt::device
