#pragma once

// What the C++ contenders of bench/compare share. peers/process.py describes the conversation.

#include <lt/tensor.h>

#include <functional>
#include <string>
#include <vector>

namespace bench {

/// Writes the results to `path`, and prints the greeting that describes them.
void report_results(const std::string& version, const std::vector<lt::Tensor>& results,
                    const std::string& path);

/// Times `call` as standard input asks, until that ends.
void answer_requests(const std::function<void()>& call);

}  // namespace bench
