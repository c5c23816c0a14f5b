#include "messages.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <charconv>
#include <cstdint>
#include <sstream>
#include <utility>

#include "refusal.h"

namespace serve {
namespace {

namespace http = boost::beast::http;
using boost::beast::iequals;
using Head = http::request_header<>;

/// Bounds the request line and the headers together, and likewise the lines that follow a chunk.
constexpr std::size_t max_lines_bytes = 16'384;
constexpr std::size_t max_target_bytes = 8192;

Refusal lines_too_large(bool in_head) {
  const std::string excess = " more than " + std::to_string(max_lines_bytes) + " bytes";
  if (in_head) return {431, "headers_too_large", "the headers have" + excess};
  return {413, "body_too_large", "a chunk's extensions or the trailers have" + excess};
}

/// Beast joins folded lines, and lets a bare LF through in a chunk's quoted extension.
void check_line_ends(std::string_view lines) {
  for (auto at = lines.find('\n'); at != std::string_view::npos; at = lines.find('\n', at + 1)) {
    if (!lines.substr(0, at).ends_with('\r')) throw invalid_http("a line must end with CR LF");
    if (const std::string_view next = lines.substr(at + 1, 1); next == " " || next == "\t")
      throw invalid_http("a line must not begin with white space");
  }
}

/// Beast takes a repeated length, ignores codings that it does not know, and reads chunks in
/// HTTP/1.0, which has none.
void check_framing(const Head& head) {
  const std::size_t codings = head.count(http::field::transfer_encoding);
  if (codings + head.count(http::field::content_length) > 1)
    throw invalid_http("there must be only one Content-Length or Transfer-Encoding");
  if (head[http::field::content_length].find(',') != boost::beast::string_view::npos)
    throw invalid_http("Content-Length must be one number");
  if (codings == 1 && !iequals(head[http::field::transfer_encoding], "chunked"))
    throw invalid_http("Transfer-Encoding must be chunked");
  if (codings == 1 && head.version() < 11) throw invalid_http("Transfer-Encoding needs HTTP/1.1");
}

bool is_gzipped(const Head& head) {
  const auto encoding = head[http::field::content_encoding];
  const bool gzipped = iequals(encoding, "gzip") || iequals(encoding, "deflate");
  const bool known = gzipped || encoding.empty() || iequals(encoding, "identity");
  if (!known || head.count(http::field::content_encoding) > 1)
    throw Refusal(415, "unsupported_encoding",
                  "Content-Encoding must be gzip, deflate or identity");
  return gzipped;
}

/// Whether the value of the header that `lines` begin with is a number of more than 64 bits.
bool value_overflows(std::string_view lines) {
  lines.remove_prefix(lines.find_first_not_of(" \t", lines.find(':') + 1));
  std::uint64_t value = 0;
  return std::from_chars(lines.data(), lines.data() + lines.size(), value).ec ==
         std::errc::result_out_of_range;
}

}  // namespace

/// Beast's parser of one request, with the checks and the bounds that it lacks.
class RequestReader::Parser {
 public:
  explicit Parser(std::size_t max_body_bytes) : max_body_bytes_(max_body_bytes) {
    beast_.body_limit(max_body_bytes);
    // It is never reached, since `parse_step` has a bound that also holds inside a body.
    beast_.header_limit(2 * max_lines_bytes);
  }

  /// Removes what it has parsed from `bytes`, and returns the request once it is complete.
  std::optional<Request> parse(std::string_view& bytes) {
    while (!beast_.is_done()) {
      if (bytes.empty() || !parse_step(bytes)) return std::nullopt;
    }
    request_.body = std::move(beast_.get().body());
    return std::move(request_);
  }

  std::size_t parsed_bytes() const { return parsed_bytes_; }
  bool take_expectation() { return std::exchange(expects_continue_, false); }
  bool method_is_head() const { return beast_.get().method() == http::verb::head; }

 private:
  /// Parses either some lines or some data, never both. Returns false if it needs more bytes.
  bool parse_step(std::string_view& bytes) {
    const bool in_head = !beast_.is_header_done();
    const std::size_t room = max_lines_bytes - (in_head ? parsed_bytes_ : 0);
    const std::string_view window = bytes.substr(0, room);
    const std::size_t body_size = beast_.get().body().size();
    boost::beast::error_code error;
    const std::size_t used =
        beast_.put(boost::asio::const_buffer(window.data(), window.size()), error);
    bytes.remove_prefix(used);
    parsed_bytes_ += used;

    if (error == http::error::need_more) {
      check_line_ends(window);
      if (window.size() == room) throw lines_too_large(in_head);
      return false;
    }
    if (beast_.get().body().size() == body_size) check_line_ends(window.substr(0, used));
    // The margin is for the lines between chunks, which Beast does not count.
    if (error == http::error::body_limit || parsed_bytes_ > 2 * (max_body_bytes_ + max_lines_bytes))
      throw body_too_large(max_body_bytes_);
    if (in_head && error == http::error::bad_content_length && value_overflows(bytes))
      throw body_too_large(max_body_bytes_);
    if (error) throw invalid_http("the request is malformed: " + error.message());
    if (in_head) read_head();
    return true;
  }

  /// This must run before the body, since Beast adds trailers to the headers.
  void read_head() {
    const Head& head = beast_.get();
    check_framing(head);
    const std::string target(head.target());
    if (target.size() > max_target_bytes) {
      throw Refusal(414, "invalid_http",
                    "the URL has more than " + std::to_string(max_target_bytes) + " bytes");
    }
    const bool http_1_1 = head.version() == 11;
    // Some proxies take the body of a GET or a HEAD for the next request.
    const bool disputed_body =
        !beast_.is_done() && (head.method() == http::verb::get || method_is_head());
    request_ = {.method = std::string(head.method_string()),
                .path = target.substr(0, target.find('?')),
                .gzipped = is_gzipped(head) && !beast_.is_done(),
                .keep_alive = http_1_1 && beast_.keep_alive() && !disputed_body};
    for (const auto& header : head) {
      std::string name(header.name_string());
      for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
      request_.headers.emplace_back(std::move(name), std::string(header.value()));
    }
    expects_continue_ = http_1_1 && iequals(head[http::field::expect], "100-continue");
  }

  std::size_t max_body_bytes_;
  http::request_parser<http::string_body> beast_;
  Request request_;
  std::size_t parsed_bytes_ = 0;
  bool expects_continue_ = false;
};

RequestReader::RequestReader(std::size_t max_body_bytes)
    : max_body_bytes_(max_body_bytes), parser_(std::make_unique<Parser>(max_body_bytes)) {}

RequestReader::~RequestReader() = default;

std::optional<Request> RequestReader::next() {
  std::string_view rest = unparsed_;
  std::optional<Request> request = parser_->parse(rest);
  unparsed_.erase(0, unparsed_.size() - rest.size());
  if (request) parser_ = std::make_unique<Parser>(max_body_bytes_);
  return request;
}

std::size_t RequestReader::pending_bytes() const {
  return parser_->parsed_bytes() + unparsed_.size();
}

bool RequestReader::take_expectation() { return parser_->take_expectation(); }

bool RequestReader::method_is_head() const { return parser_->method_is_head(); }

std::string format_head(const Reply& reply, std::optional<std::size_t> idle_seconds) {
  http::response_header<> head;
  head.result(reply.status);
  head.set(http::field::content_type, reply.content_type);
  head.set(http::field::content_length, std::to_string(reply.body.size()));
  for (const auto& [name, value] : reply.headers) head.set(name, value);
  if (idle_seconds) {
    head.set(http::field::keep_alive, "timeout=" + std::to_string(*idle_seconds));
  } else {
    head.set(http::field::connection, "close");
  }
  std::ostringstream text;
  text << head;
  return text.str();
}

}  // namespace serve
