#pragma once

// What the runtime needs of a device. The CPU implements it directly.

#include <lt/driver.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ir/kernel.h"

namespace lt::device {

class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

/// Memory on a device. Once written it stays as it is, unless its only owner overwrites it.
class Buffer : public Interface {
 public:
  /// Drops whatever the driver has derived from the contents.
  virtual void prepare_overwrite() = 0;
};
using BufferRef = std::shared_ptr<Buffer>;

struct Binding {
  Buffer* buffer = nullptr;
  std::size_t offset = 0;  ///< In bytes.
};

/// Some elements of a buffer, in row-major order. All but `element_bytes` count elements.
struct Region {
  std::size_t element_bytes = 1;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;
  std::int64_t offset = 0;

  static Region of_bytes(std::size_t offset, std::int64_t count) {
    return {1, {count}, {1}, static_cast<std::int64_t>(offset)};
  }
};

struct Launch {
  std::span<const Binding> buffers;
  std::span<const std::int64_t> arguments;
  int threads = 1;
};

/// A compiled kernel. Any number of threads may launch it at once.
class Executable : public Interface {
 public:
  virtual lt_status launch(const Launch& launch) const = 0;
  /// The most that a launch allocates for itself, if no argument is larger than these.
  virtual double working_bytes(std::span<const std::int64_t> arguments, int threads) const = 0;
};

class Driver : public Interface {
 public:
  virtual std::string_view name() const = 0;
  /// Whether it has a kernel for this large primitive. Every driver takes loop programs.
  virtual bool takes(ir::Op op, DType dtype) const = 0;
  virtual std::unique_ptr<Executable> compile(const ir::Kernel& kernel) const = 0;

  virtual BufferRef allocate(std::size_t bytes) const = 0;
  virtual void upload(std::span<const std::byte> from, Buffer& to) const = 0;
  virtual void download(const Buffer& from, const Region& region,
                        std::span<std::byte> to) const = 0;
  /// Into the start of `to`, without gaps.
  virtual void copy(const Buffer& from, const Region& region, Buffer& to) const = 0;
};

}  // namespace lt::device
