#pragma once

// lt's operators by name. peers/sweep/eager.py has PyTorch's, with the same arguments.

#include <lt/tensor.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace bench {

using Value =
    std::variant<lt::Tensor, std::int64_t, double, std::vector<std::int64_t>, std::string>;

/// Each accessor throws if the argument at that position is missing or of another kind.
class Arguments {
 public:
  explicit Arguments(std::vector<Value> values) : values_(std::move(values)) {}

  std::size_t size() const { return values_.size(); }
  const lt::Tensor& operator[](std::size_t at) const { return get<lt::Tensor>(at); }
  std::int64_t integer(std::size_t at) const { return get<std::int64_t>(at); }
  double real(std::size_t at) const { return get<double>(at); }
  const std::string& word(std::size_t at) const { return get<std::string>(at); }
  /// A list, or one integer as a list of one.
  std::vector<std::int64_t> integers(std::size_t at) const;
  /// A tensor or a number.
  lt::Operand operand(std::size_t at) const;
  std::vector<lt::Tensor> tensors_from(std::size_t first) const;

 private:
  template <class T>
  const T& get(std::size_t at) const {
    return std::get<T>(values_.at(at));
  }

  std::vector<Value> values_;
};

lt::Tensor call_operator(const std::string& name, const Arguments& arguments);

lt::DType type_called(const std::string& name);

}  // namespace bench
