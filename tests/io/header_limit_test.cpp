// `max_bytes` bounds what headers cost, as well as the elements.

#include <lt/lt.h>
#include <zip.h>

#include <cstdint>
#include <filesystem>
#include <string>

#include "io/file_test.h"

namespace lt::test_files {
namespace {

namespace fs = std::filesystem;

/// `count` members of a JSON object, with numbers from `first` on as their keys.
std::string members(int count, const std::string& value, int first = 0) {
  std::string text;
  for (int i = first; i < first + count; ++i) text += '"' + std::to_string(i) + "\":" + value + ',';
  text.pop_back();
  return text;
}

std::string empty_tensors(int count, int first = 0) {
  return safetensors(
      "{" + members(count, R"({"dtype":"U8","shape":[0],"data_offsets":[0,0]})", first) + "}");
}

std::string padded_npy(std::size_t blanks) {
  return npy("{'descr':'|u1','fortran_order':False,'shape':(0,)}" + std::string(blanks, ' '), "",
             2);
}

class HeaderLimit : public FileTest {
 protected:
  static void expect_over_limit(const fs::path& path) {
    EXPECT_THAT([&] { load(path, {.max_bytes = 1000}); },
                throws(ErrorKind::bound, "memory for headers", "max_bytes of 1000"));
  }

  /// An archive of `count` members that each hold `contents`.
  fs::path archive_of(int count, const std::string& contents, const std::string& ending) const {
    zip_t* archive = zip_open(at("a.npz").c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (int i = 0; i < count; ++i) {
      zip_file_add(archive, (std::to_string(i) + ending).c_str(),
                   zip_source_buffer(archive, contents.data(), contents.size(), 0), 0);
      zip_set_file_compression(archive, i, contents.empty() ? ZIP_CM_STORE : ZIP_CM_DEFLATE, 1);
    }
    EXPECT_EQ(zip_close(archive), 0);
    return at("a.npz");
  }
};

TEST_F(HeaderLimit, RefusesLongJsonUnread) {
  const std::string unparsable(9'000'000, '?');
  expect_over_limit(folder.write("index", R"({"weight_map":{},"a":)" + unparsable));
  expect_over_limit(folder.write("one", safetensors(R"({"__metadata__":)" + unparsable)));
}

TEST_F(HeaderLimit, CountsEachTensorAndItemThatIsKept) {
  expect_over_limit(folder.write("one", empty_tensors(40'000)));
  EXPECT_EQ(load(at("one"), {.max_bytes = 20 << 20}).size(), 40'000);
  expect_over_limit(
      folder.write("index", R"({"weight_map":{)" + members(250'000, R"("x")") + "}}"));
  expect_over_limit(
      folder.write("one", safetensors(R"({"__metadata__":{)" + members(250'000, R"("")") + "}}")));
}

TEST_F(HeaderLimit, LeavesRoomForAnOrdinaryModel) {
  EXPECT_EQ(load(folder.write("one", empty_tensors(20'000)), {.max_bytes = 0}).size(), 20'000);
}

TEST_F(HeaderLimit, CountsAllShardsTogether) {
  folder.write("x", empty_tensors(20'000));
  folder.write("y", empty_tensors(20'000, 20'000));
  expect_over_limit(folder.write("index", R"({"weight_map":{"0":"x","20000":"y"}})"));
}

TEST_F(HeaderLimit, CountsMetadataThatShardsRepeatOnce) {
  const std::string metadata = R"({"__metadata__":{)" + members(50'000, R"("")") + "},";
  for (int i = 0; i < 5; ++i) {
    const std::string entry = members(1, R"({"dtype":"U8","shape":[],"data_offsets":[0,1]})", i);
    folder.write(std::to_string(i), safetensors(metadata + entry + "}", "x"));
  }
  const auto index =
      folder.write("index", R"({"weight_map":{"0":"0","1":"1","2":"2","3":"3","4":"4"}})");
  EXPECT_EQ(load(index, {.max_bytes = 5}).metadata().size(), 50'000);
}

TEST_F(HeaderLimit, CountsTheTextOfNumPysHeaders) {
  folder.write("a.npy", padded_npy(34'000'000));
  EXPECT_THAT([&] { load_npy(at("a.npy"), {.max_bytes = 1000}); }, throws(ErrorKind::bound));
  expect_over_limit(archive_of(40, padded_npy(900'000), ".npy"));
  EXPECT_EQ(load(at("a.npz")).size(), 40);
  EXPECT_THAT([&] { load(archive_of(1, padded_npy(1'000'000), ".npy")); },
              throws(ErrorKind::format, "limit of 1 MB"));
}

TEST_F(HeaderLimit, CountsTheDirectoryOfAnArchive) {
  // Folders become no tensors, so only the directory itself can be over the limit.
  expect_over_limit(archive_of(50, "", std::string(60'000, 'n') + '/'));
}

TEST_F(HeaderLimit, ChecksHowManyMembersAnArchiveClaims) {
  const auto claiming = [&](std::uint64_t count) {
    constexpr std::uint64_t room = 4'000'000;
    const std::string record = "PK\6\6" + bytes_of<std::uint64_t>({44}) + std::string(12, '\0') +
                               bytes_of<std::uint64_t>({count, count, room, 0});
    const std::string locator = "PK\6\7" + std::string(4, '\0') + bytes_of<std::uint64_t>({room}) +
                                bytes_of<std::uint32_t>({1});
    const std::string end = "PK\5\6" + std::string(4, '\0') + std::string(12, '\xff') + '\0' + '\0';
    return folder.write("a.npz",
                        std::string("PK\3\4").append(room - 4, '\0') + record + locator + end);
  };
  expect_over_limit(claiming(80'000));
  EXPECT_THAT([&] { load(claiming(1'000'000'000)); }, throws(ErrorKind::format, "cannot hold"));
}

TEST_F(HeaderLimit, PassesOverWhatNoReaderNeeds) {
  const std::string unknown =
      R"("x":{"shape":[1],"weight_map":{"a":"absent"}})" + std::string(200'000, '\n');
  folder.write("one", safetensors(R"({"w":{)" + unknown +
                                      R"(,"dtype":"U8","shape":[],"data_offsets":[0,1]}})",
                                  "\7"));
  const auto index = folder.write("index", "{" + unknown + R"(,"weight_map":{"w":"one"}})");
  EXPECT_EQ(load(index, {.max_bytes = 1}).at("w").item<int>(), 7);
}

}  // namespace
}  // namespace lt::test_files
