#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace serve {

/// Decompresses a gzip or zlib body of less than 4 GiB. Throws `Refusal` if it is damaged or cut
/// off, and as soon as the result passes `max_bytes`.
std::string gunzip(std::string_view body, std::size_t max_bytes);

}  // namespace serve
