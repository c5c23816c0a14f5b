#include "device/opencl/runtime/compiler.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "device/opencl/codegen/dialect.h"
#include "device/opencl/codegen/library.h"
#include "device/opencl/host/exit.h"
#include "device/opencl/host/signals.h"
#include "device/opencl/text.h"

namespace lt::opencl {
namespace {

constexpr std::size_t kMostPrograms = 2048;

std::string binary_of(cl_program program) {
  std::size_t size = 0;
  if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS)
    return {};
  std::string binary(size, '\0');
  char* target = binary.data();
  if (clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof target, static_cast<void*>(&target),
                       nullptr) != CL_SUCCESS)
    return {};
  return binary;
}

int group_size_within(std::size_t limit) {
  return static_cast<int>(std::bit_floor(std::clamp<std::size_t>(limit, 1, kMostGroupSize)));
}

}  // namespace

Compiler::Compiler(cl_context context, const Hardware& hardware, std::filesystem::path cache)
    : context_(context),
      device_(hardware.id),
      full_group_size_(group_size_within(hardware.most_group_size)),
      options_(cat("-cl-std=CL1.2 -w",
                   hardware.divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "")),
      identity_(hardware.identity),
      prelude_(prelude(kOpenClC, hardware.has_f64)),
      binaries_(std::move(cache)) {
  // LLVM installs its signal handlers once, at the latest for the first source that it reads. That
  // must happen here, where they are removed at once, and not on a thread of the implementation.
  Program first;
  build_from_text(first, "__kernel void run(__global int* unused) {}");
}

std::shared_ptr<Program> Compiler::compile(const std::string& source) {
  std::shared_ptr<Program> entry = entry_for(source);
  const std::scoped_lock lock(entry->mutex);
  // A kernel's limit follows from its registers, so it is known only once the kernel is built.
  for (int size = full_group_size_; entry->group_size == 0;) {
    build_for(*entry, source, size);
    const int allowed = group_size_within(group_limit(*entry));
    if (allowed >= size) entry->group_size = size;
    size = allowed;
  }
  return entry;
}

void Compiler::build_for(Program& entry, const std::string& source, int group_size) const {
  require_compiler();
  const SignalHandlerGuard guard;
  const std::string text = cat("#define GROUP_SIZE ", group_size, prelude_, source);
  const std::string key = cat(identity_, "\n", options_, "\n", text.size(), "\n", text);
  if (build_from_binary(entry, binaries_.load(key))) return;
  build_from_text(entry, text);
  if (binaries_.enabled()) binaries_.store(key, binary_of(entry.program.get()));
}

std::size_t Compiler::group_limit(const Program& entry) const {
  std::size_t limit = 0;
  check(clGetKernelWorkGroupInfo(entry.kernel.get(), device_, CL_KERNEL_WORK_GROUP_SIZE,
                                 sizeof limit, &limit, nullptr),
        "clGetKernelWorkGroupInfo");
  return limit;
}

std::shared_ptr<Program> Compiler::entry_for(const std::string& source) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = programs_.find(source); found != programs_.end()) return found->second;
  if (programs_.size() >= kMostPrograms)
    std::erase_if(programs_, [](const auto& entry) { return entry.second.use_count() == 1; });
  return programs_.emplace(source, std::make_shared<Program>()).first->second;
}

cl_int Compiler::build(Program& entry) const {
  renew_exit_handler();
  cl_int code =
      clBuildProgram(entry.program.get(), 1, &device_, options_.c_str(), nullptr, nullptr);
  renew_exit_handler();
  if (code == CL_SUCCESS) entry.kernel.reset(clCreateKernel(entry.program.get(), "run", &code));
  return code;
}

bool Compiler::build_from_binary(Program& entry, const std::string& binary) const {
  if (binary.empty()) return false;
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_int code = CL_SUCCESS;
  entry.program.reset(
      clCreateProgramWithBinary(context_, 1, &device_, &size, &bytes, nullptr, &code));
  return code == CL_SUCCESS && build(entry) == CL_SUCCESS;
}

void Compiler::build_from_text(Program& entry, const std::string& text) const {
  const char* start = text.c_str();
  cl_int code = CL_SUCCESS;
  entry.program.reset(clCreateProgramWithSource(context_, 1, &start, nullptr, &code));
  check(code, "clCreateProgramWithSource");
  code = build(entry);
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    throw Failure(
        cat("clBuildProgram failed with ", error_name(code), ": ",
            query_text(clGetProgramBuildInfo, entry.program.get(), device_, CL_PROGRAM_BUILD_LOG)));
  }
  check(code, "building a kernel");
}

}  // namespace lt::opencl
