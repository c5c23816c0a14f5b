#include "device/gpu/runtime/device.h"

#include <algorithm>
#include <utility>

#include "device/gpu/runtime/exit.h"

namespace lt::gpu {
namespace {

/// Keeps the work-items of one command within 32 bits.
constexpr std::int64_t kMostGroups = (std::int64_t{1} << 30U) / kMostGroupSize;

constexpr const char* kFill = R"(
KERNEL void run(i64 first_group, i64 count, i64 value, GLOBAL i64* result) {
  if (POSITION < count) result[POSITION] = value;
}
)";

}  // namespace

Device::Device(std::unique_ptr<Backend> backend, std::filesystem::path cache)
    : backend_(std::move(backend)), pool_(*backend_), compiler_(*backend_, std::move(cache)) {
  finish_at_exit(*backend_);
}

std::shared_ptr<Program> Device::compile(const std::string& source) {
  return retry_if_out_of_memory([&] { return compiler_.compile(source); });
}

Scratch Device::allocate(std::size_t bytes) {
  return retry_if_out_of_memory([&] { return pool_.take(bytes); });
}

lt_buffer* Device::wrap(Memory memory, std::size_t bytes) {
  backend_->check_ownership(memory, bytes);
  return new lt_buffer{memory, bytes};
}

void Device::release(lt_buffer* buffer) noexcept {
  if (buffer->serial != 0) return pool_.give_back(buffer);
  delete buffer;
  backend_->wait();
}

Scratch Device::table(std::span<const std::int64_t> numbers) {
  Scratch buffer = allocate(numbers.size_bytes());
  upload(buffer.get(), numbers.data(), numbers.size_bytes());
  return buffer;
}

void Device::upload(const lt_buffer* to, const void* from, std::size_t bytes) {
  retry_if_out_of_memory([&] { backend_->upload(to->memory, from, bytes); });
}

void Device::download(void* to, const lt_buffer* from, std::size_t offset, std::size_t bytes) {
  retry_if_out_of_memory([&] { backend_->download(to, from->memory, offset, bytes); });
}

void Device::copy(const lt_buffer* to, const lt_buffer* from, std::size_t offset,
                  std::size_t bytes) {
  retry_if_out_of_memory([&] { backend_->copy(to->memory, from->memory, offset, bytes); });
}

bool Device::multiply_with_library(const Matmul& matmul) {
  return !is_exiting() && backend_->multiply(*this, matmul);
}

void Device::fill(const lt_buffer* to, std::int64_t value, std::int64_t count) {
  const std::shared_ptr<Program> program = compile(kFill);
  run(*program, (count + program->group_size - 1) / program->group_size, {count, value, to});
}

void Device::run(const Program& program, std::int64_t groups, const Arguments& arguments) {
  for (std::int64_t first = 0; first < groups; first += kMostGroups) {
    const Grid grid{first, std::min(groups - first, kMostGroups), program.group_size};
    retry_if_out_of_memory([&] { backend_->launch(program.module, grid, arguments); });
  }
}

}  // namespace lt::gpu
