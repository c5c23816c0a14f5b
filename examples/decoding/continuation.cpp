#include "continuation.h"

namespace generate {

Ending continue_text(const Decoder& decoder, const Request& request,
                     const std::function<void(std::int64_t)>& emit) {
  const lt::CallOptions options{.generator = lt::Generator(request.seed)};
  Cache cache = decoder.make_cache();
  std::int64_t token = 0;
  for (std::int64_t count = 0; count < request.max_tokens; ++count) {
    if (cache.length == decoder.capacity()) return Ending::full_cache;
    token = count == 0 ? decoder.start(request.prompt, cache, options).token
                       : decoder.step(token, cache, options).token;
    if (token == request.end_token) return Ending::end_token;
    emit(token);
  }
  return Ending::max_tokens;
}

}  // namespace generate
