#include "gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>
#include <new>

#include "refusal.h"

namespace serve {

std::string gunzip(std::string_view body, std::size_t max_bytes) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(body.data());
  stream.avail_in = static_cast<uInt>(body.size());
  constexpr int gzip_or_zlib = 32;
  if (inflateInit2(&stream, gzip_or_zlib + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);

  std::string result;
  std::array<char, 16'384> block{};
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in > 0;) {
    // A gzip file may hold several members, whose contents are joined.
    if (status == Z_STREAM_END) inflateReset(&stream);
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END)
      throw invalid_http("the body is cut off, or not encoded as it says");
    const std::size_t count = block.size() - stream.avail_out;
    if (count > max_bytes - result.size()) throw body_too_large(max_bytes);
    result.append(block.data(), count);
  }
  return result;
}

}  // namespace serve
