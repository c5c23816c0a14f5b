#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace serve {

struct Answer {
  int status = 0;  ///< 0 if the connection ended instead.
  std::string head;
  std::string body;
};

/// A connection to a loopback port that sends any bytes at all, as no HTTP library would.
class Client {
 public:
  explicit Client(int port) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
      close(socket_);
      throw std::runtime_error("cannot connect");
    }
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { close(socket_); }

  void send(std::string_view bytes) const {
    ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  void stop_sending() const { shutdown(socket_, SHUT_WR); }

  /// An answer to HEAD states the length of a body, but has none.
  Answer receive(bool has_body = true) {
    while (unread_.find("\r\n\r\n") == std::string::npos) {
      if (!read_more()) return {};
    }
    Answer answer;
    answer.head = take(unread_.find("\r\n\r\n") + 4);
    answer.status = std::stoi(answer.head.substr(answer.head.find(' ')));
    constexpr std::string_view header = "Content-Length: ";
    if (const std::size_t at = answer.head.find(header); has_body && at != std::string::npos)
      answer.body = take(std::stoul(answer.head.substr(at + header.size())));
    return answer;
  }

  /// Waits for the end of the connection, and says whether it came before any other byte.
  bool has_ended() { return unread_.empty() && !read_more(); }

  Answer ask(std::string_view bytes) {
    send(bytes);
    return receive();
  }

 private:
  bool read_more() {
    std::array<char, 4096> buffer{};
    const ssize_t count = recv(socket_, buffer.data(), buffer.size(), 0);
    if (count > 0) unread_.append(buffer.data(), count);
    return count > 0;
  }

  std::string take(std::size_t count) {
    while (unread_.size() < count) {
      if (!read_more()) throw std::runtime_error("the answer is cut off");
    }
    const std::string taken = unread_.substr(0, count);
    unread_.erase(0, count);
    return taken;
  }

  int socket_;
  std::string unread_;
};

/// `headers` are whole lines.
inline std::string post(const std::string& body, const std::string& headers = "") {
  return "POST /v1/embeddings HTTP/1.1\r\n" + headers +
         "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

}  // namespace serve
