#include "connection.h"

#include <httplib.h>
#include <strings.h>

#include <charconv>
#include <chrono>
#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <utility>

#include "openai.h"
#include "refusal.h"
#include "socket_stream.h"

namespace serve {
namespace {

using httplib::Request;
using httplib::Response;
using Excess = SocketStream::Excess;

/// The request line and the headers together.
constexpr std::size_t max_head_bytes = 16'384;

bool has_value(const Request& request, const char* header, const char* value) {
  return strcasecmp(request.get_header_value(header).c_str(), value) == 0;
}

Refusal too_large(std::size_t limit) {
  return {413, "body_too_large", "the body has more than " + std::to_string(limit) + " bytes"};
}

Refusal malformed(const std::string& problem) { return {400, "invalid_http", problem}; }

/// What the headers say against reading the body. The library reads a bad length as 0.
std::optional<Refusal> check_framing(const Request& request, std::size_t limit) {
  const std::size_t lengths = request.get_header_value_count("Content-Length");
  const std::size_t codings = request.get_header_value_count("Transfer-Encoding");
  if (lengths + codings > 1)
    return malformed("there must be only one Content-Length or Transfer-Encoding");
  if (codings == 1 && !has_value(request, "Transfer-Encoding", "chunked"))
    return malformed("Transfer-Encoding must be chunked");
  if (lengths == 1) {
    const std::string text = request.get_header_value("Content-Length");
    const char* end = text.data() + text.size();
    std::size_t length = 0;
    const auto [stop, error] = std::from_chars(text.data(), end, length);
    if (stop != end || text.empty()) return malformed("Content-Length must be a number");
    if (error != std::errc() || length > limit) return too_large(limit);
  }
  // Brotli's decoder would take up to 16 MB for each connection.
  const std::string encoding = request.get_header_value("Content-Encoding");
  if (!encoding.empty() && encoding != "identity" && encoding != "gzip")
    return Refusal(415, "unsupported_encoding", "Content-Encoding must be gzip or identity");
  return std::nullopt;
}

void fill(Response& response, Reply reply) {
  response.status = reply.status;
  response.body = std::move(reply.body);
  response.set_header("Content-Type", reply.content_type);
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
}

/// cpp-httplib parses, decodes and writes the messages of one socket. Its own loop over them is
/// not used, since that cannot end a connection whose body was left unread, and would take the
/// rest for the next request.
class Connection : httplib::Server {
 public:
  Connection(Descriptor socket, const Site& site) : stream_(std::move(socket)), site_(site) {
    set_pre_routing_handler([this](const Request& request, Response& response) {
      if (request.method == "POST" && !refusal_) return HandlerResponse::Unhandled;
      fill(response, refusal_ ? error_reply(*refusal_) : answer_without_reading(request));
      return HandlerResponse::Handled;
    });
    Post("/",
         [this](const Request& request, Response& response, const httplib::ContentReader& reader) {
           fill(response, read_and_answer(request, reader));
         });
    set_exception_handler([](const Request&, Response& response, const std::exception_ptr&) {
      fill(response, error_reply({500, "internal_error", "the request could not be read"}));
    });
    set_error_handler(httplib::Server::Handler([this](const Request&, Response& response) {
      if (response.body.empty()) fill(response, error_reply(unreadable_head(response.status)));
    }));
    set_post_routing_handler([this](const Request&, Response& response) { seal(response); });
  }

  void serve() {
    while (stream_.has_buffered_input() || site_.stop.await_input(stream_.socket(), timeout())) {
      stream_.allow_bytes(max_head_bytes);
      stream_.allow_time(timeout());
      reusable_ = sealed_ = false;
      const bool written = exchange(*this);
      // The library gives up in silence on a first line that does not end.
      if (!sealed_ && stream_.excess() != Excess::none) return refuse(unreadable_head(400));
      if (!written || !reusable_) return stream_.finish();
    }
  }

  /// Answers without a request.
  void refuse(const Refusal& refusal) {
    Response response;
    fill(response, error_reply(refusal));
    response.set_header("Content-Length", std::to_string(response.body.size()));
    seal(response);
    std::string text = "HTTP/1.1 " + std::to_string(response.status) + " Refused\r\n";
    for (const auto& [name, value] : response.headers)
      text.append(name).append(": ").append(value).append("\r\n");
    text.append("\r\n").append(response.body);
    stream_.write(text.data(), text.size());
    stream_.finish();
  }

 private:
  std::chrono::seconds timeout() const {
    return std::chrono::seconds(site_.limits.timeout_seconds);
  }

  /// One request and its response. It is a template because later versions also take addresses.
  template <class Self>
  static bool exchange(Self& self) {
    const std::function<void(Request&)> setup = [&](Request& request) { self.prepare(request); };
    bool closed = false;
    if constexpr (requires { self.process_request(self.stream_, false, closed, setup); }) {
      return self.process_request(self.stream_, false, closed, setup);
    } else {
      return self.process_request(self.stream_, "", 0, "", 0, false, closed, setup);
    }
  }

  /// Runs between the headers and the body.
  void prepare(Request& request) {
    refusal_ = check_framing(request, site_.limits.body_bytes);
    if (refusal_) request.headers.erase("Expect");
    // With neither header there is no body, but the library would wait for one.
    if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding"))
      request.set_header("Content-Length", "0");
    // The body is JSON whatever its label: `curl -d` calls it a form.
    request.headers.erase("Content-Type");
    // Compressing a reply, at Brotli's highest quality, would take longer than computing it.
    request.headers.erase("Accept-Encoding");
    request.ranges.clear();
    // The handler routes, so the library's regular expressions see only this.
    path_ = std::exchange(request.path, "/");
    // The margin is for the sizes of chunks.
    stream_.allow_bytes(2 * site_.limits.body_bytes + max_head_bytes);
  }

  Reply answer_without_reading(const Request& request) {
    reusable_ = may_reuse(request) && has_value(request, "Content-Length", "0");
    return site_.handler(request.method, path_, "");
  }

  /// The library's own limit holds for neither chunked nor compressed bodies.
  Reply read_and_answer(const Request& request, const httplib::ContentReader& reader) {
    const std::size_t limit = site_.limits.body_bytes;
    std::string body;
    bool fits = true;
    const bool whole = reader([&](const char* data, std::size_t size) {
      fits = fits && size <= limit - body.size();
      if (fits) body.append(data, size);
      return fits;
    });
    if (!fits || stream_.excess() == Excess::bytes) return error_reply(too_large(limit));
    if (stream_.excess() == Excess::time) return error_reply(too_slow());
    if (!whole) return error_reply(malformed("the body is cut off, or not encoded as it says"));
    reusable_ = may_reuse(request);
    return site_.handler(request.method, path_, body);
  }

  /// The library takes a damaged chunk for the last, so what follows chunks cannot be trusted.
  static bool may_reuse(const Request& request) {
    return request.version == "HTTP/1.1" && !has_value(request, "Connection", "close") &&
           !request.has_header("Transfer-Encoding");
  }

  Refusal too_slow() const {
    return {408, "request_timeout",
            "the request did not arrive within " + std::to_string(timeout().count()) + " s"};
  }

  Refusal unreadable_head(int status) const {
    if (stream_.excess() == Excess::time) return too_slow();
    if (stream_.excess() == Excess::bytes) {
      return {431, "headers_too_large",
              "the headers have more than " + std::to_string(max_head_bytes) + " bytes"};
    }
    return {status, "invalid_http", "the request line or a header is malformed or too long"};
  }

  /// Runs just before each response is written.
  void seal(Response& response) {
    sealed_ = true;
    if (site_.stop.is_set()) reusable_ = false;
    response.headers.erase("Connection");
    response.headers.erase("Keep-Alive");
    if (reusable_) {
      response.set_header("Keep-Alive", "timeout=" + std::to_string(timeout().count()));
    } else {
      response.set_header("Connection", "close");
    }
    ++site_.counters.responses.at(response.status);
    stream_.allow_time(timeout());
  }

  SocketStream stream_;
  const Site& site_;
  // Of the present request:
  std::string path_;
  std::optional<Refusal> refusal_;
  bool reusable_ = false;  ///< It has been read to its end, and another may follow.
  bool sealed_ = false;
};

}  // namespace

void serve_connection(Descriptor socket, const Site& site) {
  Connection(std::move(socket), site).serve();
}

void refuse_connection(Descriptor socket, const Site& site) {
  Connection(std::move(socket), site)
      .refuse({503, "too_many_connections",
               "the server has its " + std::to_string(site.limits.connections) +
                   " connections; try again shortly"});
}

}  // namespace serve
