#pragma once

#include <map>
#include <mutex>

#include "device/plugin/plugin_device.h"

namespace lt::device {

/// One device of a plug-in, behind the interface that the CPU has.
class PluginDriver final : public Driver {
 public:
  PluginDriver(const lt_driver& table, int index, const std::string& name, ir::DeviceId id);

  const std::string& description() const { return description_; }
  static std::int64_t live_bytes() { return PluginBuffer::live_bytes; }

  const ir::Abilities& abilities() const override { return abilities_; }
  std::unique_ptr<Executable> compile(const ir::Kernel& kernel) const override;
  BufferRef allocate(std::size_t bytes) const override;
  bool can_share_memory() const override;
  BufferRef borrow(std::shared_ptr<std::byte> memory, std::size_t bytes,
                   Ownership ownership) const override;
  void upload(std::span<const std::byte> from, Buffer& to) const override;
  void download(const Buffer& from, const Region& region, std::span<std::byte> to) const override;
  bool can_copy(const Region& region) const override;
  void copy(const Buffer& from, const Region& region, Buffer& to) const override;
  bool can_gather(DType type) const override;
  void gather(const Buffer& from, DType type, const Buffer& positions, std::int64_t count,
              Buffer& to) const override;
  void synchronize() const override;

 private:
  bool takes(lt_operation operation, lt_message& why_not) const;
  bool takes_math_as_arithmetic() const;
  std::string objection(ir::Op op, DType type, DType operand) const;
  std::string objection(const ir::Kernel& kernel) const;
  /// Null for a driver of version 1.0.
  decltype(lt_driver::takes_primitive) takes_primitive() const;
  const Executable& strided_copy(DType type, int rank) const;

  PluginDevice device_;
  std::string description_;
  ir::Abilities abilities_;
  std::int64_t most_buffer_bytes_ = 0;
  bool expands_math_ = false;

  mutable std::mutex mutex_;
  mutable std::map<std::pair<DType, int>, std::unique_ptr<Executable>> copies_;
  mutable std::map<DType, std::unique_ptr<Executable>> gathers_;
};

}  // namespace lt::device
