#include "fuzz/target.h"
#include "io/gguf_contents.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return lt::test_files::fuzz(data, size, lt::test_files::reads_as_gguf);
}
