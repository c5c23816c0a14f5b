#include <algorithm>
#include <array>
#include <deque>
#include <string>

#include "io/common/elements.h"
#include "io/common/quote.h"
#include "io/numpy/npy_header.h"
#include "io/numpy/npz.h"
#include "io/zip/archive.h"

namespace lt::io {
namespace {

struct Member {
  std::string header;
  Span<std::byte> elements;
};

void check_name(const std::string& name, const ErrorContext& context) {
  // Readers cut a name short at a NUL, and libzip does not accept other control characters as
  // UTF-8.
  const auto is_control = [](unsigned char c) {
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
  };
  constexpr std::size_t longest = 65535 - 4;
  if (name.size() <= longest && std::ranges::none_of(name, is_control)) return;
  context.fail(ErrorKind::argument,
               "a name in an .npz file has no control characters and at most " +
                   std::to_string(longest) + " bytes, but got " + quote(name));
}

/// libzip takes a pointer that is not const, but only reads.
zip_buffer_fragment_t fragment(const void* data, std::size_t size) {
  return {static_cast<zip_uint8_t*>(const_cast<void*>(data)), size};
}

void add(const ZipArchive& archive, const std::string& name, const Member& member, bool compress) {
  const std::array parts{fragment(member.header.data(), member.header.size()),
                         fragment(member.elements.data(), member.elements.size())};
  zip_source_t* source = zip_source_buffer_fragment(archive.get(), parts.data(),
                                                    member.elements.empty() ? 1 : 2, /*freep=*/0);
  if (source == nullptr) archive.fail();
  const zip_int64_t index =
      zip_file_add(archive.get(), (name + ".npy").c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    zip_source_free(source);
    archive.fail();
  }
  // This is NumPy's compression level, which is far quicker than libzip's default. The fixed date
  // makes the file depend on the tensors alone.
  constexpr zip_uint32_t level = 6;
  constexpr zip_uint16_t first_of_january_1980 = 0x21;
  if (zip_set_file_compression(archive.get(), index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                               compress ? level : 0) != 0 ||
      zip_file_set_dostime(archive.get(), index, 0, first_of_january_1980, 0) != 0) {
    archive.fail();
  }
}

}  // namespace

void write_npz(OutputFile& file, const NamedTensors& tensors, const NpzOptions& options) {
  if (tensors.empty()) {
    // libzip would write nothing, where readers want an empty directory.
    file.write(std::string("PK\5\6").append(18, '\0'));
    return;
  }
  std::deque<Member> members;  // libzip reads them when it closes the archive.
  ZipArchive archive(file);
  for (const auto& [name, tensor] : tensors) {
    check_name(name, file.context());
    members.push_back({npy_header_for(tensor), elements_of(tensor, file.context().where)});
    add(archive, name, members.back(), options.compress);
  }
  archive.close();
}

}  // namespace lt::io
