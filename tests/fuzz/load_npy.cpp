#include "fuzz/target.h"
#include "io/contents.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return lt::test_files::fuzz(data, size, [](const std::filesystem::path& path) {
    lt::test_files::loads_consistently(path, /*as_npy=*/true);
  });
}
