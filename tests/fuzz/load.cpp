// lt::load goes by a file's contents, so the seeds decide which format this explores.

#include "fuzz/target.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return lt::test_files::fuzz(data, size, /*as_npy=*/false);
}
