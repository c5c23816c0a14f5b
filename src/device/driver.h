#pragma once

// What the runtime needs of a device. The CPU implements it directly, and one adapter puts the
// plug-ins of lt/driver.h behind it.

#include <lt/driver.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "device/region.h"
#include "ir/graph/device_id.h"
#include "ir/plan/abilities.h"
#include "ir/plan/kernel.h"

namespace lt::device {

class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

enum class Ownership : std::uint8_t {
  owned,
  external,  ///< The host may change it between evaluations, so no other value may rest on it.
  frozen,    ///< The host's, and never changed by anybody.
};

/// Memory on a device. Once written it stays as it is, unless its only owner overwrites it.
class Buffer : public Interface {
 public:
  virtual ir::DeviceId device() const = 0;
  /// Null unless it is the CPU's.
  virtual std::byte* host_data() const = 0;
  /// Where the device has the elements, if it can share memory.
  virtual std::byte* address() const { return host_data(); }
  virtual Ownership ownership() const { return Ownership::owned; }
  /// Drops whatever the driver has derived from the contents.
  virtual void prepare_overwrite() = 0;
};
using BufferRef = std::shared_ptr<Buffer>;

struct Binding {
  Buffer* buffer = nullptr;
  std::size_t offset = 0;  ///< In bytes.
};

struct Launch {
  std::span<const Binding> buffers;
  std::span<const std::int64_t> arguments;
  int threads = 1;
  /// For a device that defers checks, as in `lt_launch`. Any other returns the status.
  Buffer* status = nullptr;
  std::int64_t first_check = 0;
};

/// A compiled kernel. Any number of threads may launch it at once.
class Executable : public Interface {
 public:
  virtual lt_status launch(const Launch& launch) const = 0;
  /// The most that a launch allocates for itself, if no argument is larger than these.
  virtual double working_bytes(std::span<const std::int64_t> arguments, int threads) const = 0;
};

/// One place where a compiled function reads one of its constants.
struct ConstantUse {
  const ir::Kernel* kernel = nullptr;  ///< Null where it is copied, or read on another device.
  int buffer = 0;                      ///< Its position among the kernel's buffers.
};

/// One device. It does its work in the order of the calls, but perhaps not before `synchronize`.
class Driver : public Interface {
 public:
  virtual const ir::Abilities& abilities() const = 0;
  virtual std::unique_ptr<Executable> compile(const ir::Kernel& kernel) const = 0;

  virtual BufferRef allocate(std::size_t bytes) const = 0;
  virtual bool can_share_memory() const { return true; }
  /// A buffer over so many bytes of the host program's, at an address of this device.
  virtual BufferRef borrow(std::shared_ptr<std::byte> memory, std::size_t bytes,
                           Ownership ownership) const = 0;
  virtual void upload(std::span<const std::byte> from, Buffer& to) const = 0;
  virtual void download(const Buffer& from, const Region& region,
                        std::span<std::byte> to) const = 0;
  virtual bool can_copy(const Region& /*region*/) const { return true; }
  /// Into the start of `to`, without gaps.
  virtual void copy(const Buffer& from, const Region& region, Buffer& to) const = 0;
  virtual bool can_gather(DType /*type*/) const { return true; }
  /// `to[i] = from[positions[i]]` for the first `count` of the `i64` positions, which are in range.
  virtual void gather(const Buffer& from, DType type, const Buffer& positions, std::int64_t count,
                      Buffer& to) const = 0;
  virtual void synchronize() const = 0;

  /// What a function should keep, and bind to its kernels, in place of a constant of so many bytes
  /// that has these uses and no others. It may hold the elements in any form.
  virtual BufferRef prepare_constant(BufferRef constant, std::int64_t /*bytes*/,
                                     std::span<const ConstantUse> /*uses*/) const {
    return constant;
  }
  /// The elements of what `prepare_constant` has given, in an ordinary buffer.
  virtual BufferRef restore_constant(BufferRef prepared) const { return prepared; }
};

}  // namespace lt::device
