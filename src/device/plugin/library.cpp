#include "device/plugin/library.h"

#include <dlfcn.h>
#include <lt/error.h>

#include <algorithm>
#include <cstring>
#include <memory>

namespace lt::device {
namespace {

/// Empty if the table can be used.
std::string fault_of(const lt_driver* table) {
  if (table == nullptr) return "its lt_get_driver gives no table";
  if (table->struct_size >= LT_STRUCT_SIZE(lt_driver, minor) && table->major != LT_DRIVER_MAJOR) {
    return "it is written for version " + std::to_string(table->major) + "." +
           std::to_string(table->minor) + " of the driver interface, and this lt has version " +
           std::to_string(LT_DRIVER_MAJOR) + "." + std::to_string(LT_DRIVER_MINOR);
  }
  if (table->struct_size < LT_STRUCT_SIZE(lt_driver, synchronize))
    return "its table, of " + std::to_string(table->struct_size) + " bytes, is too small";
  if (table->name == nullptr || !is_driver_name(table->name))
    return "its name must be lower-case letters, digits and underscores, and not cpu";
  const auto all_set = [](auto... functions) { return (... && (functions != nullptr)); };
  const bool complete =
      all_set(table->count_devices, table->open, table->takes, table->allocate, table->release,
              table->upload, table->download, table->copy, table->compile_loop, table->discard,
              table->launch, table->synchronize);
  return complete ? "" : "its table lacks a function";
}

}  // namespace

const lt_driver& load_library(const std::filesystem::path& file) {
  const auto failure = [&](const std::string& reason) {
    return Error(ErrorKind::device, "cannot load the driver " + file.string() + ": " + reason);
  };
  std::unique_ptr<void, int (*)(void*)> handle(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL),
                                               dlclose);
  if (!handle) throw failure(dlerror());
  auto* entry = reinterpret_cast<decltype(&lt_get_driver)>(dlsym(handle.get(), "lt_get_driver"));
  if (entry == nullptr) throw failure("it exports no lt_get_driver");
  const lt_driver* table = entry();
  if (const std::string fault = fault_of(table); !fault.empty()) throw failure(fault);
  [[maybe_unused]] const void* kept = handle.release();
  return *table;
}

bool is_driver_name(std::string_view name) {
  return !name.empty() && name != "cpu" && std::ranges::all_of(name, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_';
  });
}

std::string text_of(const lt_message& message) {
  return {message.text, strnlen(message.text, sizeof message.text)};
}

}  // namespace lt::device
