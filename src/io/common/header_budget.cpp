#include "io/common/header_budget.h"

#include <algorithm>
#include <string>

namespace lt::io {
namespace {

constexpr std::uint64_t allowance = 32 << 20;

// The heap memory that each of these takes, rounded up.
constexpr std::uint64_t bytes_per_tensor = 1024;
constexpr std::uint64_t bytes_per_dimension = 96;
constexpr std::uint64_t bytes_per_map_item = 160;
/// A name is stored in the entry, in the result, and in the tables that detect duplicates.
constexpr std::uint64_t copies_of_a_name = 4;

}  // namespace

HeaderBudget::HeaderBudget(std::uint64_t max_bytes)
    : max_bytes_(max_bytes), left_(std::min(max_bytes, UINT64_MAX - allowance) + allowance) {}

void HeaderBudget::require(std::uint64_t bytes, const Source& source) const {
  if (bytes <= left_) return;
  source.fail(ErrorKind::bound,
              "needs more memory for headers (names, shapes and metadata) than the max_bytes of " +
                  std::to_string(max_bytes_) + " allows");
}

void HeaderBudget::charge(std::uint64_t bytes, const Source& source) {
  require(bytes, source);
  left_ -= bytes;
}

void HeaderBudget::charge(const Entry& entry, const Source& source) {
  charge(bytes_per_tensor + bytes_per_dimension * entry.sizes.size() +
             copies_of_a_name * (entry.name.size() + entry.type_name.size()),
         source);
}

void HeaderBudget::charge(std::string_view key, std::string_view value, const Source& source) {
  charge(bytes_per_map_item + key.size() + value.size(), source);
}

}  // namespace lt::io
