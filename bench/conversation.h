#pragma once

// What the C++ contenders share. peers/process.py describes the conversation.

#include <lt/device.h>
#include <lt/tensor.h>

#include <functional>
#include <string>
#include <vector>

namespace bench {

struct Row {
  std::string name;
  std::string data;     ///< The file to read.
  std::string results;  ///< The file to write.
  lt::Device device;    ///< The one that LT_BENCH_DEVICE names, or else the CPU.
};

/// Says that the program has started, and then hands over each row that standard input names.
void for_each_row(const std::function<void(const Row&)>& contend);

/// Times one call, writes its results, gives freed memory back and prints the greeting.
void report_first_call(const std::string& version,
                       const std::function<std::vector<lt::Tensor>()>& call, const Row& row,
                       double compile_seconds = 0);

/// Times `call` as standard input asks, until the row ends.
void answer_requests(const std::function<void()>& call);

}  // namespace bench
