#include "continuation.h"

#include <algorithm>

namespace decoding {

Ending continue_text(const Decoder& decoder, const Request& request, Cache& cache,
                     const std::function<void(std::int64_t)>& emit) {
  const lt::CallOptions options{.generator = lt::Generator(request.seed)};
  std::vector<std::int64_t> unread = request.prompt;
  for (std::int64_t count = 0; count < request.max_tokens; ++count) {
    if (count > 0 && cache.length == decoder.capacity()) return Ending::full_cache;
    const std::int64_t token = decoder.append(unread, cache, options).token;
    if (std::ranges::count(request.end_tokens, token) != 0) return Ending::end_token;
    emit(token);
    unread = {token};
  }
  return Ending::max_tokens;
}

}  // namespace decoding
