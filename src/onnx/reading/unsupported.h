#pragma once

#include <map>
#include <string>
#include <vector>

#include "onnx/model.h"

namespace lt::onnx {

/// Collects all that a model needs and the library lacks, so that one error can list it.
class Unsupported {
 public:
  /// `user` is the name of a node or a tensor.
  void add(const std::string& what, const std::string& user);
  void check_type(std::int64_t type, const std::string& user);
  /// Compares the node's attributes with those that its operator knows.
  void check_attributes(const Node& node);

  /// As in "the operator Foo, in "a", "b" and 3 more".
  std::vector<std::string> lines() const;

 private:
  struct Users {
    std::vector<std::string> first;
    std::int64_t more = 0;
  };

  std::map<std::string, Users> users_;
};

}  // namespace lt::onnx
