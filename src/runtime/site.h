#pragma once

#include <lt/error.h>

#include <string_view>

namespace lt::runtime {

/// A call by the user.
struct Site {
  std::string_view operation = "lt";  ///< A literal.
  Location where{};

  [[noreturn]] void fail(ErrorKind kind, std::string_view problem) const {
    throw Error(kind, operation, problem, where);
  }
};

/// Names the running public call in errors and in the nodes that it records. The outermost wins.
class SiteScope {
 public:
  explicit SiteScope(const Site& site);
  SiteScope(std::string_view operation, Location where) : SiteScope(Site{operation, where}) {}
  SiteScope(const SiteScope&) = delete;
  SiteScope& operator=(const SiteScope&) = delete;
  ~SiteScope();

 private:
  Site site_;
};

const Site& current_site();

[[noreturn]] inline void fail(ErrorKind kind, std::string_view problem) {
  current_site().fail(kind, problem);
}

}  // namespace lt::runtime
