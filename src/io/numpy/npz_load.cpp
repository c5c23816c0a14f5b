#include <map>
#include <set>
#include <string>
#include <string_view>

#include "io/common/format.h"
#include "io/common/quote.h"
#include "io/numpy/npy_header.h"
#include "io/numpy/npz.h"
#include "io/zip/member.h"

namespace lt::io {
namespace {

constexpr std::string_view extension = ".npy";

/// Whether a member is a folder or a macOS resource fork, which archivers add by themselves.
bool is_archiver_metadata(const std::string& name) {
  return name.ends_with('/') ||
         (name.starts_with("__MACOSX/") && name.find("/._") != std::string::npos);
}

/// Refuses an archive that holds no arrays, and a zip bomb whose members overlap.
void check_directory(const InputFile& file, const ZipArchive& archive, std::uint64_t count) {
  bool has_array = false;
  bool has_pickle = false;
  bool is_program = false;
  std::uint64_t unclaimed = file.size();
  for (std::uint64_t index = 0; index < count; ++index) {
    const ZipMember member(file, archive, index);
    has_array |= member.name().ends_with(extension);
    is_program |= member.name().ends_with("/archive_format") ||
                  member.name().ends_with("/constants.pkl") ||
                  member.name() == "serialized_exported_program.json";
    has_pickle |= member.name() == "data.pkl" || member.name().ends_with("/data.pkl");
    if (member.stored_size() > unclaimed) {
      file.fail_damaged("its members claim more than its " + std::to_string(file.size()) +
                        " bytes");
    }
    unclaimed -= member.stored_size();
  }
  if (has_array || count == 0) return;
  if (is_program) file.fail(ErrorKind::format, torch_program);
  if (has_pickle) file.fail(ErrorKind::format, torch_checkpoint);
  file.fail(ErrorKind::format, "is a zip archive without .npy files; unpack it first: it holds " +
                                   quote(ZipMember(file, archive, 0).name()));
}

Entry entry_for(ZipMember& member, HeaderBudget& budget) {
  const std::string& name = member.name();
  if (!name.ends_with(extension)) return {.name = name, .type_name = "not an array"};
  member.check();
  Entry entry = read_npy_header(member, budget);
  // Stopping short of the end would skip the checksum.
  if (entry.dtype && entry.end != member.size())
    member.fail_damaged("it holds more than one array");
  entry.name = name.substr(0, name.size() - extension.size());
  return entry;
}

}  // namespace

void load_npz(InputFile& file, Loader& loader) {
  const ZipArchive archive(file, loader.budget());
  const auto count = static_cast<std::uint64_t>(zip_get_num_entries(archive.get(), 0));
  check_directory(file, archive, count);

  std::map<std::uint64_t, Entry> entries;
  std::set<std::string> names;
  for (std::uint64_t index = 0; index < count; ++index) {
    ZipMember member(file, archive, index);
    if (is_archiver_metadata(member.name())) continue;
    const Entry& entry = entries[index] = entry_for(member, loader.budget());
    loader.budget().charge(entry, file);
    if (!names.insert(entry.name).second)
      file.fail_damaged("it has " + quote(entry.name) + " twice");
    loader.reserve(entry);
  }
  for (const auto& [index, entry] : entries) {
    ZipMember member(file, archive, index);
    loader.add(member, entry);
  }
}

}  // namespace lt::io
