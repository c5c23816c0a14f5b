// A socket cannot choose how its bytes are split, so these tests give them to the reader directly.

#include <gmock/gmock.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/messages.h"
#include "http/refusal.h"
#include "serve_framing.h"

namespace serve {
namespace {

/// The bodies of the requests, and then the status of the refusal if there is one.
using Outcome = std::vector<std::string>;

/// Gives the reader `first` bytes, and then `step` at a time.
Outcome read(std::string_view bytes, std::size_t first, std::size_t step) {
  RequestReader reader(1000);
  Outcome outcome;
  try {
    for (std::size_t at = 0, size = first; at < bytes.size(); at += size, size = step) {
      reader.append(bytes.substr(at, size));
      while (const std::optional<Request> request = reader.next()) outcome.push_back(request->body);
    }
  } catch (const Refusal& refusal) {
    outcome.push_back(std::to_string(refusal.status));
  }
  return outcome;
}

void expect_in_any_pieces(const std::string& bytes, const Outcome& expected) {
  SCOPED_TRACE(bytes.substr(0, 100));
  // Long inputs are cut at about a hundred places.
  for (std::size_t size = 1; size <= bytes.size(); size += 1 + bytes.size() / 1000 * 10) {
    ASSERT_EQ(read(bytes, size, size), expected) << "in pieces of " << size;
    ASSERT_EQ(read(bytes, size, bytes.size()), expected) << "cut at " << size;
  }
  EXPECT_EQ(read(bytes, bytes.size(), 1), expected);
}

TEST(Messages, AreFoundWhereverTheBytesAreSplit) {
  // Data may hold what lines must not.
  expect_in_any_pieces(head_with("content-length:\t005 \r\n") + "\n\r\n a" + head_with("") +
                           in_chunks("0\r\n\r\n") +
                           in_chunks("2;a;b=\"c;d\"\r\n\n \r\nA\r\n0\r\n\r\n\n\t123\r\n"
                                     "00;e=f\r\nG: h\r\nI: j\r\n\r\n") +
                           head_with("Transfer-Encoding: Chunked\r\n") + "1\r\nz\r\n0\r\n\r\n",
                       {"\n\r\n a", "", "", "\n 0\r\n\r\n\n\t123", "z"});
}

TEST(Messages, AreRefusedWhereverTheBytesAreSplit) {
  for (const std::string& request : ambiguous_requests())
    expect_in_any_pieces(head_with("") + request, {"", "400"});
}

TEST(Messages, HaveAHeadOfAtMost16KiB) {
  const auto head_of = [](std::size_t size) {
    const std::string first = "A: " + std::string(8000, 'a') + "\r\nB: ";
    return head_with(first + std::string(size - head_with(first).size() - 2, 'b') + "\r\n");
  };
  expect_in_any_pieces(head_of(16'384), {""});
  expect_in_any_pieces(head_of(16'385), {"431"});
}

TEST(Messages, CountNoBytesOfAFinishedRequestAsPending) {
  RequestReader reader(1000);
  reader.append(head_with("") + "GET / HTTP/1.1\r\nA");
  EXPECT_TRUE(reader.next());
  EXPECT_FALSE(reader.next());
  EXPECT_EQ(reader.pending_bytes(), 17);
}

}  // namespace
}  // namespace serve
