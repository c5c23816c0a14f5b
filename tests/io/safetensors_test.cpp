#include <gmock/gmock.h>
#include <lt/lt.h>
#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/scratch_files.h"

namespace lt {
namespace {

using test_files::bytes_of;
using test_files::safetensors;
using test_files::throws;
using ::testing::ElementsAre;
using namespace std::string_literals;

std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& offsets) {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" +
         offsets + "}";
}

/// A file with one tensor, "w".
std::string single(const std::string& dtype, const std::string& shape, const std::string& data) {
  return safetensors(
      "{" + entry("w", dtype, shape, "[0," + std::to_string(data.size()) + "]") + "}", data);
}

std::string good_file() { return single("F32", "[2]", bytes_of<float>({1.5F, -2})); }

std::string shape_of_rank(int rank) {
  std::string shape = "[1";
  for (int i = 1; i < rank; ++i) shape += ",1";
  return shape + "]";
}

class Safetensors : public ::testing::Test {
 protected:
  NamedTensors load_bytes(const std::string& contents) const {
    return load(folder.write("model.safetensors", contents));
  }

  /// The error must give the problem, the file and the caller, and the next call must work.
  void expect_error(const std::filesystem::path& path, ErrorKind kind,
                    const std::string& problem) const {
    const std::string caller = "(safetensors_test.cpp:" + std::to_string(__LINE__ + 1) + ")";
    const auto call = [&] { load(path); };
    EXPECT_THAT(call, throws(kind, problem, path.string(), caller));
    EXPECT_THAT(load_bytes(good_file()).at("w").to_vector<float>(), ElementsAre(1.5F, -2));
  }

  void expect_refused(const std::string& contents, const std::string& problem) const {
    expect_error(folder.write("bad.safetensors", contents), ErrorKind::format, problem);
  }

  test_files::ScratchFolder folder;
};

TEST_F(Safetensors, ReadsEveryType) {
  const auto check = [&](const std::string& name, DType dtype, const std::string& data,
                         double first, double second) {
    const Tensor w = load_bytes(single(name, "[2]", data)).at("w");
    EXPECT_EQ(w.dtype(), dtype);
    EXPECT_THAT(w.to_vector<double>(), ElementsAre(first, second)) << name;
  };
  check("BOOL", boolean, "\1\0"s, 1, 0);
  check("U8", u8, "\xff\2", 255, 2);
  check("I8", i8, "\xff\2", -1, 2);
  check("I16", i16, bytes_of<std::int16_t>({-300, 2}), -300, 2);
  check("I32", i32, bytes_of<std::int32_t>({-70000, 2}), -70000, 2);
  check("I64", i64, bytes_of<std::int64_t>({-5'000'000'000, 2}), -5e9, 2);
  check("F16", f16, bytes_of<std::uint16_t>({0x3E00, 0xC000}), 1.5, -2);
  check("BF16", bf16, bytes_of<std::uint16_t>({0x3FC0, 0xC000}), 1.5, -2);
  check("F32", f32, bytes_of<float>({1.5F, -2}), 1.5, -2);
  check("F64", f64, bytes_of<double>({0.1, -2}), 0.1, -2);
}

TEST_F(Safetensors, ListsTensorsByNameWhateverTheirOffsetsAndAlignment) {
  const NamedTensors tensors = load_bytes(safetensors(
      "{" + entry("c", "U8", "[]", "[0,1]") + "," + entry("a", "I16", "[2,3]", "[1,13]") + "," +
          entry("b", "F32", "[0,4]", "[1,1]") + R"(,"__metadata__":{"format":"pt"}}   )",
      "\7" + bytes_of<std::int16_t>({1, 2, 3, 4, 5, 6})));

  std::vector<std::string> listed;
  for (const auto& [name, tensor] : tensors) listed.push_back(name + to_string(tensor.shape()));
  EXPECT_THAT(listed, ElementsAre("a[2, 3]", "b[0, 4]", "c[]"));
  EXPECT_EQ(tensors.size(), 3);
  EXPECT_TRUE(tensors.contains("b"));
  EXPECT_FALSE(tensors.contains("__metadata__"));
  EXPECT_THAT(tensors.at("a")[1].to_vector<int>(), ElementsAre(4, 5, 6));
  EXPECT_EQ(tensors.at("c").item<int>(), 7);
}

TEST_F(Safetensors, ReadsAFileWithoutTensors) {
  EXPECT_TRUE(load_bytes(safetensors("{}")).empty());
  EXPECT_TRUE(load_bytes(safetensors(R"({"__metadata__":null})")).empty());
}

TEST_F(Safetensors, ReadsAHeaderWhoseLengthLooksLikeAPickle) {
  EXPECT_TRUE(load_bytes(safetensors("{}" + std::string(0x280 - 2, ' '))).empty());
}

TEST_F(Safetensors, ReadsAHeaderWhoseLengthLooksLikeJson) {
  EXPECT_TRUE(load_bytes(safetensors("{}" + std::string('{' - 2, ' '))).empty());
}

TEST_F(Safetensors, TakesAnyByteButZeroAsTrue) {
  EXPECT_EQ(sum(load_bytes(single("BOOL", "[3]", "\xff\0\2"s)).at("w")).item<int>(), 2);
}

TEST_F(Safetensors, TensorsOutliveTheirFile) {
  const Tensor w = load_bytes(good_file()).at("w");
  folder.write("model.safetensors", "");
  EXPECT_THAT(w.to_vector<float>(), ElementsAre(1.5F, -2));
}

TEST_F(Safetensors, NamesAMissingTensor) {
  const NamedTensors tensors = load_bytes(good_file());
  const std::string caller = "(safetensors_test.cpp:" + std::to_string(__LINE__ + 1) + ")";
  const auto call = [&] { tensors.at("bias"); };
  EXPECT_THAT(call,
              throws(ErrorKind::argument, R"(no tensor "bias")", "model.safetensors", caller));
  EXPECT_THAT([&] { tensors.at("bert.w"); }, throws(ErrorKind::argument, R"(it has "w")"));
  EXPECT_EQ(tensors.at("w").numel(), 2);
}

TEST_F(Safetensors, RefusesATypeThatWeLackOnlyWhenUsed) {
  const NamedTensors tensors = load_bytes(safetensors(
      "{" + entry("a", "U32", "[1]", "[0,4]") + "," + entry("b", "F4", "[2]", "[4,5]") + "," +
          entry("c", "NEW", "[9]", "[5,7]") + "," + entry("d", "U8", "[1]", "[7,8]") + "}",
      "1234567\x08"));
  EXPECT_EQ(tensors.size(), 4);
  EXPECT_TRUE(tensors.contains("a"));
  EXPECT_FALSE(tensors.begin()->second.defined());
  EXPECT_THAT([&] { tensors.at("a"); }, throws(ErrorKind::type, "\"a\"", "U32", "model.safe"));
  EXPECT_THAT([&] { tensors.at("c"); }, throws(ErrorKind::type, "NEW"));
  EXPECT_EQ(tensors.at("d").item<int>(), 8);
}

TEST_F(Safetensors, RefusesWhatIsNotAFile) {
  expect_error(folder.path() / "absent.safetensors", ErrorKind::file, "does not exist");
  std::filesystem::create_directory(folder.path() / "empty");
  expect_error(folder.path() / "empty", ErrorKind::file, "is a folder");
  ASSERT_EQ(mkfifo((folder.path() / "pipe").c_str(), S_IRWXU), 0);
  expect_error(folder.path() / "pipe", ErrorKind::file, "not a regular file");
}

TEST_F(Safetensors, RefusesAFileCutOffAtAnyByte) {
  const std::string whole = good_file();
  expect_refused("", "is empty");
  for (std::size_t size = 1; size < whole.size(); ++size) {
    expect_refused(whole.substr(0, size), "unfinished download: it has " + std::to_string(size));
  }
}

TEST_F(Safetensors, RecognisesOtherFormats) {
  expect_refused("version https://git-lfs.github.com/spec/v1\noid sha256:53aa\n", "Git LFS");
  expect_refused("PK\3\4" + std::string(30, '\0'), "zip archive");
  expect_refused("\x80\2}q\0(X\1\0\0\0wq\1K\1u."s, "pickle");
  expect_refused("\x93NUMPY\1\0v\0{'descr': '<f4'"s, "NumPy");
  expect_refused("<!DOCTYPE html><html>", "web page");
  expect_refused("\n  <HTML><head>", "web page");
  expect_refused("Entry not found", "not a safetensors file");
  expect_refused("Entry not found", R"(text that starts "Entry not found")");
  expect_refused("Modèle {x} introuvable", "text that starts");
  expect_refused(std::string(4096, '\0'), "nothing but zeros");
}

TEST_F(Safetensors, RefusesAHeaderOverTheLimit) {
  expect_refused(bytes_of<std::uint64_t>({100'000'001}) + "{}", "limit of 100 MB");
  expect_refused(bytes_of<std::uint64_t>({UINT64_MAX}) + "{}", "limit of 100 MB");
  expect_refused(bytes_of<std::uint64_t>({100'000'000}) + "{}", "is cut off");
}

TEST_F(Safetensors, RefusesBadJson) {
  expect_refused(safetensors(R"({"w":)"), "not valid JSON");
  expect_refused(safetensors("{} x"), "not valid JSON at byte 4");
  expect_refused(safetensors("{\"\xff\":1}"), "not valid JSON");
  expect_refused(safetensors("", "{}"), "not valid JSON");
  expect_refused(safetensors("{}\0x"s), "NUL at byte 3");
  expect_refused(safetensors(R"({"w":)" + std::string(100'000, '[')), "levels deep");
  expect_refused(safetensors(R"({"__metadata__":{"step":1}})"), "strings to strings");
}

TEST_F(Safetensors, RefusesDuplicateKeys) {
  const std::string w = entry("w", "U8", "[1]", "[0,1]");
  expect_refused(safetensors("{" + w + "," + w + "}", "x"), R"(key "w" twice)");
  expect_refused(single("U8", R"([2],"shape":[1])", "x"), R"(key "shape" twice)");
}

TEST_F(Safetensors, RefusesMalformedEntries) {
  expect_refused(safetensors(R"({"w":3})"), R"(tensor "w" needs a "dtype")");
  expect_refused(safetensors(R"({"w":{"dtype":"U8"}})"), R"(needs a "shape")");
  for (const char* shape : {"1", "[-1]", "[1.5]", "[\"1\"]", "[[1]]", "[9223372036854775808]"}) {
    expect_refused(single("U8", shape, "x"), R"(needs a "shape")");
  }
  for (const char* offsets : {"null", "[]", "[1]", "[0,1,1]", "[1,0]", "[-1,0]", "[0,1e0]"}) {
    expect_refused(safetensors("{" + entry("w", "U8", "[1]", offsets) + "}", "x"), "data_offsets");
  }
  expect_refused(single("F32", "[3]", "12345678"), "F32[3], which takes 12 bytes");
  expect_refused(single("U16", "[3]", "12345678"), "U16[3], which takes 6 bytes");
}

TEST_F(Safetensors, RefusesOffsetsThatDoNotTileTheData) {
  const auto two = [](const std::string& second, const std::string& data) {
    return safetensors(
        "{" + entry("a", "U8", "[2]", "[0,2]") + "," + entry("b", "U8", "[2]", second) + "}", data);
  };
  expect_refused(two("[4,6]", "123456"), R"(gap of 2 bytes before tensor "b")");
  expect_refused(two("[1,3]", "123"), R"(tensors "a" and "b" overlap)");
  expect_refused(two("[2,4]", "1234567"), "3 bytes at its end");
}

TEST_F(Safetensors, RefusesHugeSizesWithoutAllocatingThem) {
  expect_refused(single("F32", "[4294967296,4294967296]", ""), "overflows");
  expect_refused(single("F32", "[2305843009213693952]", ""), "overflows");
  expect_refused(single("U8", "[0,4294967296,4294967296]", ""), "overflows");
  const std::string petabyte = "1000000000000000";
  expect_refused(
      safetensors("{" + entry("w", "U8", "[" + petabyte + "]", "[0," + petabyte + "]") + "}"),
      "is cut off");
}

TEST_F(Safetensors, TakesRanksUpToTheLimit) {
  EXPECT_EQ(load_bytes(single("U8", shape_of_rank(16), "x")).at("w").rank(), 16);
  expect_refused(single("U8", shape_of_rank(17), "x"), "rank 17, over the limit of 16");
}

}  // namespace
}  // namespace lt
