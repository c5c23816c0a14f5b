#pragma once

#include <lt/io.h>
#include <lt/tensor.h>

#include <string>

namespace bench {

/// Records an expression in a subset of Python's syntax, such as `pad(exp(x), [1, 2], 'reflect')`.
/// It has calls of the operators of operators.h, the names of `tensors`, numbers, lists of integers
/// and words in single quotes.
lt::Tensor record(const std::string& expression, const lt::NamedTensors& tensors);

}  // namespace bench
