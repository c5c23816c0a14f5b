#include "device/plugin/plugin_kernel.h"

#include <vector>

#include "base/ensure.h"
#include "device/plugin/c_primitive.h"

namespace lt::device {
namespace {

class PluginKernel final : public Executable {
 public:
  PluginKernel(const PluginDevice& device, const ir::Kernel& kernel) : device_(&device) {
    if (!kernel.primitive) {
      const lt_loop_program program = kernel.loop.c_form();
      device.call("compile a loop", device.table->compile_loop, &program, &handle_);
      return;
    }
    device.call("compile a primitive", device.table->compile_primitive, CPrimitive(kernel).get(),
                &handle_);
  }

  ~PluginKernel() override {
    if (!drivers_are_inherited) device_->table->discard(device_->handle, handle_);
  }

  lt_status launch(const Launch& launch) const override {
    std::vector<lt_buffer*> buffers;
    buffers.reserve(launch.buffers.size());
    for (const Binding& binding : launch.buffers) {
      ensure(binding.offset == 0, "a plug-in's buffer is bound at an offset");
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

std::unique_ptr<Executable> compile_for_plugin(const PluginDevice& device,
                                               const ir::Kernel& kernel) {
  return std::make_unique<PluginKernel>(device, kernel);
}

}  // namespace lt::device
