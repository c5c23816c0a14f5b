#pragma once

// The elements of a tensor as JSON has them.

#include <lt/tensor.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "array.h"

namespace cli {

/// Gathers the "data" of an input while it is parsed, when its type and shape may be still to come.
class JsonElements {
 public:
  void open_list();
  void close_list();
  void add(double number);
  void add(std::int64_t number);
  void add(bool flag);

  /// The elements, which may be flat or nested as the shape is. Throws `std::invalid_argument`,
  /// whose message goes on from the input's name, unless the array's type and sizes fit them.
  std::vector<std::byte> bytes_for(const Array& array) const;

 private:
  template <class T>
  std::vector<std::byte> as_integers(std::int64_t least, std::int64_t most) const;

  std::vector<double> numbers_;
  /// The integers that those have rounded, with their positions.
  std::vector<std::pair<std::size_t, std::int64_t>> large_;
  std::vector<std::int64_t> open_;  ///< The length so far of each list that has not ended.
  std::vector<std::int64_t>
      sizes_;  ///< The length of the lists at each depth, or -1 before one ends.
  std::size_t depth_of_numbers_ = 0;
  bool is_ragged_ = false;
  bool has_flags_ = false;
};

/// Appends the elements as a flat list. Like Python and Triton, it writes NaN and Infinity.
void append_json(std::string& text, const Array& array);

/// A tensor over the array's bytes.
lt::Tensor tensor_over(const Array& array);
Array array_of(const lt::Tensor& tensor);

}  // namespace cli
