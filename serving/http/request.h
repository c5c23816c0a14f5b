#pragma once

#include <string>
#include <utility>
#include <vector>

namespace serve {

struct Request {
  std::string method;
  std::string path;  ///< Without the query.
  std::string body{};
  std::vector<std::pair<std::string, std::string>> headers{};  ///< Their names are in lower case.
  bool gzipped = false;
  bool keep_alive = false;  ///< Another request may follow on the connection.
};

}  // namespace serve
