#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "device/opencl/runtime/api.h"
#include "device/opencl/runtime/binary_cache.h"
#include "device/opencl/runtime/hardware.h"

namespace lt::opencl {

/// One compiled kernel.
struct Program {
  /// Held while it is built, and from setting its arguments until it is queued.
  std::mutex mutex;
  OwnedProgram program;
  OwnedKernel kernel;
  /// A power of two. It is fixed, since PoCL would compile the kernel again for each other size.
  int group_size = 0;
  bool has_run = false;
};

/// Compiles kernels for one device, and caches them by their source, in memory and on disk.
class Compiler {
 public:
  Compiler(cl_context context, const Hardware& hardware, std::filesystem::path cache);

  /// `source` defines the kernel `run` in the language of codegen/dialect.h. It gets the largest
  /// groups that the device can run it with.
  std::shared_ptr<Program> compile(const std::string& source);
  /// The group size of a kernel that has no limit of its own.
  int full_group_size() const { return full_group_size_; }

 private:
  std::shared_ptr<Program> entry_for(const std::string& source);
  void build_for(Program& entry, const std::string& source, int group_size) const;
  std::size_t group_limit(const Program& entry) const;
  cl_int build(Program& entry) const;
  bool build_from_binary(Program& entry, const std::string& binary) const;
  void build_from_text(Program& entry, const std::string& text) const;

  cl_context context_;
  cl_device_id device_;
  int full_group_size_;
  std::string options_;
  std::string identity_;
  std::string prelude_;
  BinaryCache binaries_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Program>> programs_;
};

}  // namespace lt::opencl
