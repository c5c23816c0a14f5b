#pragma once

// What the shared code needs of OpenCL or CUDA. Every function may throw a Failure, and any thread
// may call any of them.

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "device/gpu/codegen/dialect.h"
#include "device/gpu/failure.h"

namespace lt::gpu {

/// A `cl_mem`, or an address on the device.
using Memory = void*;

}  // namespace lt::gpu

struct lt_buffer {
  lt::gpu::Memory memory;
  std::size_t bytes;
  std::uint64_t serial = 0;  ///< The pool counts from 1. Memory of the host program's has 0.
};

namespace lt::gpu {

struct Hardware {
  bool has_f64;
  std::string description;
  std::string identity;  ///< Part of the binary cache's key: the device, its compiler, the options.
  std::size_t memory_bytes;
  std::size_t most_buffer_bytes;
  std::size_t most_group_size;  ///< A kernel may have a lower limit of its own.
  int most_arguments;           ///< How many 8-byte parameters a kernel may have.
  int compute_units;
};

/// A kernel's parameters are 64-bit integers and buffers. A buffer that it does not use may be
/// null.
using Argument = std::variant<std::int64_t, const lt_buffer*>;
using Arguments = std::vector<Argument>;

/// A compiled kernel.
class Module {
 public:
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  /// The most work-items that the device can run it with in one group.
  virtual std::size_t group_limit() const = 0;
  /// What `Backend::load` takes, or nothing if that is not to be had.
  virtual std::string binary() const = 0;
};

/// The work-groups of one command.
struct Grid {
  std::int64_t first_group;
  std::int64_t groups;
  int group_size;
};

class Device;
struct Matmul;

/// One device, with one queue that runs in order.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual const Hardware& hardware() const = 0;
  virtual const Dialect& dialect() const = 0;

  virtual Memory allocate(std::size_t bytes) = 0;
  /// Queued work may still use the memory.
  virtual void free(Memory memory) noexcept = 0;
  /// Checks that the host program's memory is this device's.
  virtual void check_ownership(Memory /*memory*/, std::size_t /*bytes*/) {}

  // As in `lt_driver`.
  virtual void upload(Memory to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, Memory from, std::size_t offset, std::size_t bytes) = 0;
  virtual void copy(Memory to, Memory from, std::size_t offset, std::size_t bytes) = 0;
  virtual void synchronize() = 0;
  /// The same for a destructor, which can report no failure.
  void wait() noexcept {
    try {
      synchronize();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call meets it too.
    }
  }

  /// `text` defines the kernel `run`.
  virtual std::shared_ptr<Module> build(const std::string& text) = 0;
  /// Null if the device does not take the binary.
  virtual std::shared_ptr<Module> load(const std::string& binary) = 0;
  /// `arguments` are those after `first_group`.
  virtual void launch(const std::shared_ptr<Module>& module, const Grid& grid,
                      const Arguments& arguments) = 0;

  /// Multiplies with the platform's BLAS. Returns false if that cannot take the product, or would
  /// not pay. The result is then still to be written.
  virtual bool multiply(Device& device, const Matmul& matmul) = 0;
};

}  // namespace lt::gpu
