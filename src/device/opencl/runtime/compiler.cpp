#include "device/opencl/runtime/compiler.h"

#include <utility>

#include "device/opencl/codegen/dialect.h"
#include "device/opencl/codegen/library.h"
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

}  // namespace

Compiler::Compiler(cl_context context, const Hardware& hardware, std::filesystem::path cache)
    : context_(context),
      device_(hardware.id),
      options_(cat("-cl-std=CL1.2 -w",
                   hardware.divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "")),
      identity_(hardware.identity),
      prelude_(prelude(kOpenClC, hardware.has_f64)),
      binaries_(std::move(cache)) {}

std::shared_ptr<Program> Compiler::compile(const std::string& source) {
  std::shared_ptr<Program> entry = entry_for(source);
  const std::scoped_lock lock(entry->mutex);
  if (entry->kernel) return entry;
  const std::string text = prelude_ + source;
  const std::string key = cat(identity_, "\n", options_, "\n", text.size(), "\n", text);
  if (build_from_binary(*entry, binaries_.load(key))) return entry;
  build_from_text(*entry, text);
  if (binaries_.enabled()) binaries_.store(key, binary_of(entry->program.get()));
  return entry;
}

std::shared_ptr<Program> Compiler::entry_for(const std::string& source) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = programs_.find(source); found != programs_.end()) return found->second;
  if (programs_.size() >= kMostPrograms)
    std::erase_if(programs_, [](const auto& entry) { return entry.second.use_count() == 1; });
  return programs_.emplace(source, std::make_shared<Program>()).first->second;
}

cl_int Compiler::build(Program& entry) const {
  cl_int code =
      clBuildProgram(entry.program.get(), 1, &device_, options_.c_str(), nullptr, nullptr);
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
