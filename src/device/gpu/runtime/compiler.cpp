#include "device/gpu/runtime/compiler.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "device/gpu/codegen/library.h"
#include "device/gpu/runtime/exit.h"
#include "device/gpu/text.h"

namespace lt::gpu {
namespace {

constexpr std::size_t kMostPrograms = 2048;

int group_size_within(std::size_t limit) {
  return static_cast<int>(std::bit_floor(std::clamp<std::size_t>(limit, 1, kMostGroupSize)));
}

}  // namespace

Compiler::Compiler(Backend& backend, std::filesystem::path cache)
    : backend_(&backend),
      full_group_size_(group_size_within(backend.hardware().most_group_size)),
      prelude_(prelude(backend.dialect(), backend.hardware().has_f64)),
      binaries_(std::move(cache)) {}

std::shared_ptr<Program> Compiler::compile(const std::string& source) {
  std::shared_ptr<Program> entry = entry_for(source);
  const std::scoped_lock lock(entry->mutex);
  // A kernel's limit follows from its registers, so it is known only once the kernel is built.
  for (int size = full_group_size_; entry->group_size == 0;) {
    entry->module = build(source, size);
    const int allowed = group_size_within(entry->module->group_limit());
    if (allowed >= size) entry->group_size = size;
    size = allowed;
  }
  return entry;
}

std::shared_ptr<Module> Compiler::build(const std::string& source, int group_size) const {
  require_compiler();
  const std::string text = cat("#define GROUP_SIZE ", group_size, prelude_, source);
  const std::string key = cat(backend_->hardware().identity, "\n", text.size(), "\n", text);
  if (const std::string binary = binaries_.load(key); !binary.empty()) {
    if (std::shared_ptr<Module> module = backend_->load(binary)) return module;
  }
  std::shared_ptr<Module> module = backend_->build(text);
  if (binaries_.enabled()) binaries_.store(key, module->binary());
  return module;
}

std::shared_ptr<Program> Compiler::entry_for(const std::string& source) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = programs_.find(source); found != programs_.end()) return found->second;
  if (programs_.size() >= kMostPrograms)
    std::erase_if(programs_, [](const auto& entry) { return entry.second.use_count() == 1; });
  return programs_.emplace(source, std::make_shared<Program>()).first->second;
}

}  // namespace lt::gpu
