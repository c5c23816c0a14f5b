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
};

class Compiler {
 public:
  Compiler(cl_context context, const Hardware& hardware, std::filesystem::path cache);

  /// `source` defines the kernel `run` in the language of codegen/dialect.h.
  std::shared_ptr<Program> compile(const std::string& source);

 private:
  std::shared_ptr<Program> entry_for(const std::string& source);
  cl_int build(Program& entry) const;
  bool build_from_binary(Program& entry, const std::string& binary) const;
  void build_from_text(Program& entry, const std::string& text) const;

  cl_context context_;
  cl_device_id device_;
  std::string options_;
  std::string identity_;
  std::string prelude_;
  BinaryCache binaries_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Program>> programs_;
};

}  // namespace lt::opencl
