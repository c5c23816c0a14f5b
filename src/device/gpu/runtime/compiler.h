#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "device/gpu/runtime/backend.h"
#include "device/gpu/runtime/binary_cache.h"

namespace lt::gpu {

struct Program {
  std::mutex mutex;  ///< Held while it is built.
  std::shared_ptr<Module> module;
  /// A power of two. It is fixed, since PoCL would compile the kernel again for each other size.
  int group_size = 0;
};

/// Compiles kernels for one device, and caches them by their source, in memory and on disk.
class Compiler {
 public:
  Compiler(Backend& backend, std::filesystem::path cache);

  /// `source` defines the kernel `run` in the language of codegen/dialect.h. It gets the largest
  /// groups that the device can run it with.
  std::shared_ptr<Program> compile(const std::string& source);
  /// The group size of a kernel that has no limit of its own.
  int full_group_size() const { return full_group_size_; }

 private:
  std::shared_ptr<Program> entry_for(const std::string& source);
  std::shared_ptr<Module> build(const std::string& source, int group_size) const;

  Backend* backend_;
  int full_group_size_;
  std::string prelude_;
  BinaryCache binaries_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Program>> programs_;
};

}  // namespace lt::gpu
