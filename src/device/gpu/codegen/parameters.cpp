#include "device/gpu/codegen/parameters.h"

#include <algorithm>

#include "device/gpu/codegen/types.h"

namespace lt::gpu {

void Parameters::add(std::string_view type, std::string_view name, Argument value) {
  const std::string_view comma = arguments_.empty() ? "" : ", ";
  declarations_.append(comma).append(type).append(" ").append(name);
  names_.append(comma).append(name);
  arguments_.push_back(value);
}

void Parameters::divisor(std::string_view name, std::int64_t value) {
  number(name, value);
  number(cat(name, "_inverse"),
         static_cast<std::int64_t>(UINT64_MAX / std::max<std::uint64_t>(value, 1)));
}

void Parameters::input(std::string_view name, int type, const lt_buffer* buffer) {
  add(cat("GLOBAL const ", traits(type).bits, "*"), name, buffer);
  definitions_ += cat("#define ", name, "_GET get_", traits(type).name, "\n");
}

void Parameters::buffer(std::string_view name, std::string_view element, const lt_buffer* buffer) {
  add(cat("GLOBAL ", element, "*"), name, buffer);
}

void Parameters::define(std::string_view name, std::int64_t value) {
  definitions_ += cat("#define ", name, " ", value, "\n");
}

std::string Parameters::macros() const {
  return cat(definitions_, "#define READ(name, index) name##_GET(name[index])\n#define PARAMETERS ",
             declarations_, "\n#define ARGUMENTS ", names_, "\n");
}

}  // namespace lt::gpu
