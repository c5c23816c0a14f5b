#include <lt/onnx.h>

#include "fuzz/target.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return lt::test_files::fuzz(data, size, [](const std::filesystem::path& path) {
    try {
      lt::OnnxModel(path).weights();
    } catch (const lt::Error& error) {
      // The others would mean that the reader has passed on what it should have refused.
      const lt::ErrorKind kind = error.kind();
      if (kind != lt::ErrorKind::format && kind != lt::ErrorKind::file &&
          kind != lt::ErrorKind::unsupported)
        throw;
    }
  });
}
