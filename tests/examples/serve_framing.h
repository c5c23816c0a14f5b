#pragma once

#include <string>
#include <vector>

namespace serve {

/// The head of a POST. `headers` are whole lines.
inline std::string head_with(const std::string& headers) {
  return "POST / HTTP/1.1\r\n" + headers + "\r\n";
}

inline std::string in_chunks(const std::string& chunks) {
  return head_with("Transfer-Encoding: chunked\r\n") + chunks;
}

/// Requests whose end two programs might see in different places. Each must get 400.
inline std::vector<std::string> ambiguous_requests() {
  std::vector<std::string> requests;
  for (const char* headers : {
           // Names
           "Content-Length : 5\r\n",
           "Content-Length\t: 5\r\n",
           " Content-Length: 5\r\n",
           "Content-Length 5\r\n",
           "Content-Length\x85: 5\r\n",
           "Transfer-Encoding : chunked\r\n",
           // Lengths
           "Content-Length: 5\r\nContent-Length: 5\r\n",
           "Content-Length: 0\r\ncontent-length: 5\r\n",
           "Content-Length: 5, 5\r\n",
           "Content-Length: 5 5\r\n",
           "Content-Length: +5\r\n",
           "Content-Length: -5\r\n",
           "Content-Length: 0x5\r\n",
           "Content-Length: 5.0\r\n",
           "Content-Length: \v5\r\n",
           "Content-Length:\r\n",
           // Codings
           "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n",
           "Transfer-Encoding: chunked\r\nContent-Length: 5\r\n",
           "Transfer-Encoding: identity\r\nContent-Length: 5\r\n",
           "Transfer-Encoding: xchunked\r\n",
           "Transfer-Encoding: \"chunked\"\r\n",
           "Transfer-Encoding: chunked;a=b\r\n",
           "Transfer-Encoding: chunked, gzip\r\n",
           "Transfer-Encoding: gzip, chunked\r\n",
           "Transfer-Encoding: chunked, chunked\r\n",
           "Transfer-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n",
           "Transfer-Encoding:\r\n",
           // Folded lines
           "Content-Length:\r\n 5\r\n",
           "Transfer-Encoding:\r\n\tchunked\r\n",
           "A: b\r\n Content-Length: 5\r\n",
           "A: b\r\n \r\nContent-Length: 5\r\n",
           // Line ends
           "Content-Length: 5\n",
           "A: b\nContent-Length: 5\r\n",
           "A: b\rContent-Length: 5\r\n",
           "A: b\r\n\nContent-Length: 5\r\n",
       }) {
    // These five bytes would do as a body of that length, and as a chunked one.
    requests.push_back(head_with(headers) + "0\r\n\r\n");
  }
  for (const char* chunks : {
           "zz\r\n",
           "+1\r\na\r\n0\r\n\r\n",
           "0x1\r\na\r\n0\r\n\r\n",
           "10000000000000001\r\na\r\n0\r\n\r\n",
           "1\r\nab\r\n0\r\n\r\n",
           "1\na\r\n0\r\n\r\n",
           "1\r\na\n0\r\n\r\n",
           "1;a\nb\r\na\r\n0\r\n\r\n",
           "1;a=\"\n\"\r\na\r\n0\r\n\r\n",
           "1;a=\"\r\n\"\r\n0\r\n\r\n",
           "0\r\n\n",
           "0\r\nA : b\r\n\r\n",
           "0\r\nA: b\r\n c\r\n\r\n",
           "0\r\nContent-Length: 5\r\n\r\n",
       }) {
    requests.push_back(in_chunks(chunks));
  }
  requests.emplace_back("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n");
  requests.emplace_back("GET / HTTP/1.1\n\n");
  requests.emplace_back("GET / / HTTP/1.1\r\n\r\n");
  requests.emplace_back("\x16\x03\x01 hello\r\n\r\n");
  return requests;
}

}  // namespace serve
