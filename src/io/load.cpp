#include <lt/io.h>
#include <lt/ops/create.h>

#include <algorithm>
#include <functional>
#include <new>
#include <span>
#include <vector>

#include "io/input_file.h"
#include "io/safetensors_header.h"

namespace lt {
namespace {

Tensor read_tensor(io::InputFile& file, std::uint64_t data_start, const io::Entry& entry,
                   DType dtype, Location where) {
  std::vector<std::byte> bytes(entry.bytes());
  file.read(data_start + entry.begin, bytes);
  if (dtype == boolean) {
    // The format does not forbid other values for true, but kernels count on 1.
    for (std::byte& flag : bytes) flag = std::min(flag, std::byte{1});
  }
  return from_bytes(bytes, dtype, entry.sizes, where);
}

}  // namespace

NamedTensors load(const std::filesystem::path& path, Location where) {
  io::InputFile file(path, where);
  try {
    io::Header header = io::read_header(file);
    // An entry exists twice while it is copied. With the largest first, the second copy is small
    // by the time that most of the file is in memory.
    std::ranges::sort(header.entries, std::greater(), &io::Entry::bytes);

    NamedTensors result;
    result.path_ = path;
    for (const io::Entry& entry : header.entries) {
      Tensor& tensor = result.tensors_[entry.name];
      if (entry.dtype) {
        tensor = read_tensor(file, header.data_start, entry, *entry.dtype, where);
      } else {
        result.foreign_types_[entry.name] = entry.type_name;
      }
    }
    return result;
  } catch (const std::bad_alloc&) {
    file.fail(ErrorKind::memory,
              "does not fit in memory: it has " + std::to_string(file.size()) + " bytes");
  }
}

}  // namespace lt
