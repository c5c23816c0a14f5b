#include <lt/lt.h>

#include <cstdint>
#include <string>
#include <vector>

#include "io/file_test.h"

namespace lt::test_files {
namespace {

using ::testing::ElementsAre;
using ::testing::Key;
using namespace std::string_literals;

std::string array(const std::string& type, const std::string& shape, const std::string& data,
                  const std::string& fortran = "False") {
  return npy("{'descr': " + type + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }",
             data);
}

class Npy : public FileTest {
 protected:
  /// Mapping must make no difference.
  Tensor load_bytes(const std::string& contents) const {
    const auto path = folder.write("a.npy", contents);
    Tensor result = load_npy(path);
    EXPECT_TRUE(result.is_contiguous());
    EXPECT_EQ(bits_of(load_npy(path, {.map = true})), bits_of(result));
    return result;
  }

  void expect_refused(const std::string& contents, const std::string& problem,
                      ErrorKind kind = ErrorKind::format) const {
    EXPECT_THAT([&] { load_npy(folder.write("bad.npy", contents)); },
                throws(kind, "load_npy: ", "bad.npy", problem, "(numpy_test.cpp:"));
  }
};

TEST_F(Npy, ReadsWhatNumPyWrote) {
  const Tensor w = arange(0, 6).reshape({2, 3});
  EXPECT_EQ(bits_of(load_npy(fixture("plain.npy"))), bits_of(w.to(f32)));
  EXPECT_EQ(bits_of(load_npy(fixture("bf16.npy"))), bits_of(w.to(bf16)));
  EXPECT_EQ(bits_of(load_npy(fixture("fortran_big_endian_v3.npy"))), bits_of(w.to(i16)));
}

TEST_F(Npy, WritesWhatNumPyWrites) {
  save_npy(at("a.npy"), arange(0, 6).reshape({2, 3}).to(f32));
  EXPECT_EQ(contents_of(at("a.npy")), contents_of(fixture("plain.npy")));
  save_npy(at("a.npy"), arange(0, 6).reshape({2, 3}).to(bf16));
  EXPECT_EQ(contents_of(at("a.npy")), contents_of(fixture("bf16.npy")));
}

TEST_F(Npy, SwapsBigEndianElements) {
  const auto value = [&](const std::string& type, const std::string& data) {
    return load_bytes(array(type, "()", data)).item<double>();
  };
  EXPECT_EQ(value("'>i1'", "\xfe"), -2);
  EXPECT_EQ(value("'>i2'", "\1\2"), 0x102);
  EXPECT_EQ(value("'>i4'", "\1\2\3\4"), 0x1020304);
  EXPECT_EQ(value("'>i8'", "\0\0\1\2\3\4\5\6"s), 0x10203040506);
  EXPECT_EQ(value("'>f2'", "\x3e\0"s), 1.5);
  EXPECT_EQ(value("'>f4'", "\x3f\xc0\0\0"s), 1.5);
  EXPECT_EQ(value("'>f8'", "\x3f\xf8\0\0\0\0\0\0"s), 1.5);
}

TEST_F(Npy, ReadsFortranOrder) {
  const Tensor a = load_bytes(array("'|u1'", "(2, 1, 3)", "\1\4\2\5\3\6", "True"));
  EXPECT_THAT(a.sizes(), ElementsAre(2, 1, 3));
  EXPECT_THAT(a.to_vector<int>(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(load_bytes(array("'|u1'", "()", "\7", "True")).item<int>(), 7);
  EXPECT_THAT(load_bytes(array("'<f4'", "(0, 3)", "", "True")).sizes(), ElementsAre(0, 3));
}

TEST_F(Npy, ReadsEverySpellingOfTheHeader) {
  const std::string data = bytes_of<std::int16_t>({1, 2, 3});
  for (const char major : {'\1', '\2', '\3'}) {
    for (const std::string& dictionary :
         {"{'descr': '<i2', 'fortran_order': False, 'shape': (3L,), }"s,
          R"({"shape":(3,),"fortran_order":False,"descr":"=i2"})"s,
          "{ u'descr' : u'i2' ,\n\t'fortran_order' : True , 'shape' : ( 3 ) }" +
              std::string(20'000, ' ')}) {
      EXPECT_THAT(load_bytes(npy(dictionary, data, major)).to_vector<int>(), ElementsAre(1, 2, 3));
    }
  }
}

TEST_F(Npy, TakesAnyByteButZeroAsTrue) {
  EXPECT_EQ(sum(load_bytes(array("'|b1'", "(3,)", "\xff\0\2"s))).item<int>(), 2);
}

TEST_F(Npy, ReadsTheFirstOfSeveralArrays) {
  EXPECT_EQ(load_bytes(array("'|u1'", "()", "\1") + array("'|u1'", "()", "\2")).item<int>(), 1);
}

TEST_F(Npy, NamesATypeThatWeLack) {
  expect_refused(array("'<u4'", "(1,)", "1234"), "<u4", ErrorKind::type);
  expect_refused(array("'|O'", "(1,)", "\x80\4"), "pickle", ErrorKind::type);
  expect_refused(array("[('a]', '<f4')]", "(1,)", "1234"), "[('a]', '<f4')]", ErrorKind::type);
}

TEST_F(Npy, RefusesAFileCutOffAtAnyByte) {
  const std::string whole = contents_of(fixture("plain.npy"));
  for (std::size_t size = 1; size < whole.size(); ++size) {
    expect_refused(whole.substr(0, size), "unfinished download: it has " + std::to_string(size));
  }
}

TEST_F(Npy, RefusesBadHeaders) {
  expect_refused(npy("{}", "", 4), "version 4.0");
  expect_refused("\x93NUMPY\2\0\xff\xff\xff\xff{}"s, "limit of 100 MB");
  expect_refused(npy("{'descr': '<f4'}", ""), "needs descr, fortran_order and shape");
  expect_refused(npy("{'descr': '<f4", ""), "a string that ends");
  expect_refused(npy("{'descr': " + std::string(50'000, '['), ""), "a closing bracket");
  expect_refused(array("'|u1', 'descr': '|i1'", "()", "x"), "twice");
  expect_refused(array("'|u1', 'units': 'm'", "()", "x"), R"(unknown key "units")");
  expect_refused(array("'|u1'", "()", "x", "0"), "True or False");
  for (const char* shape : {"1", "(-1,)", "(1.5,)", "(,)", "(1 1)", "(9223372036854775808,)"}) {
    expect_refused(array("'|u1'", shape, "x"), "its header should have");
  }
  expect_refused(array("'|u1'", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)", "x"), "rank 17");
  expect_refused(array("'|u1'", "(0, 4294967296, 4294967296)", ""), "overflows");
  expect_refused(array("'|u1'", "(1000000000000000,)", ""), "is cut off");
  expect_refused(array("'|u1'", "(1,)", "xyz"), "2 bytes at its end");
}

TEST_F(Npy, RecognisesOtherFormats) {
  expect_refused(contents_of(fixture("stored.npz")), "lt::load");
  expect_refused(contents_of(fixture("mixed.safetensors")), "is a safetensors file");
  expect_refused("version https://git-lfs.github.com/spec/v1\n", "Git LFS");
  expect_refused("\x80\2cnumpy.core.multiarray\n", "pickle");
}

class Npz : public FileTest {
 protected:
  /// Offsets in the directory's record of a member.
  static constexpr std::size_t flags = 8, method = 10, stored_size = 20, size = 24;

  std::string archive_of(const NamedTensors& tensors, bool compress) const {
    save_npz(at("good.npz"), tensors, {.compress = compress});
    return contents_of(at("good.npz"));
  }

  template <class T>
  static std::string patched(std::string archive, std::size_t field, T value) {
    return archive.replace(archive.rfind("PK\1\2") + field, sizeof(T), bytes_of<T>({value}));
  }

  static std::string replaced(std::string text, const std::string& from, const std::string& to) {
    for (std::size_t i = text.find(from); i != std::string::npos; i = text.find(from, i + 1)) {
      text.replace(i, from.size(), to);
    }
    return text;
  }

  void expect_refused(const std::string& contents, const std::string& problem) const {
    EXPECT_THAT([&] { load(folder.write("bad.npz", contents)); },
                throws(ErrorKind::format, "bad.npz", problem, "(numpy_test.cpp:"));
  }
};

TEST_F(Npz, ReadsWhatNumPyWrote) {
  for (const char* name : {"stored.npz", "deflated.npz"}) {
    const NamedTensors arrays = load(fixture(name));
    EXPECT_EQ(arrays.size(), 7);
    EXPECT_EQ(bits_of(arrays.at("w")), bits_of(load_npy(fixture("plain.npy"))));
    EXPECT_THAT(arrays.at("flags").to_vector<bool>(), ElementsAre(true, false));
    EXPECT_THAT(arrays.at("empty").sizes(), ElementsAre(0, 2));
    EXPECT_EQ(arrays.at("scalar").item<float>(), 1.5F);
    EXPECT_THAT(arrays.unsupported(), ElementsAre(Key("ids"), Key("objects"), Key("record")));
    EXPECT_THAT([&] { arrays.at("objects"); }, throws(ErrorKind::type, name, "pickle"));
  }
}

TEST_F(Npz, CompressesOnRequestAndTheSameEveryTime) {
  const NamedTensors tensors{{"w", zeros({1 << 22}, u8)}};
  EXPECT_GT(archive_of(tensors, false).size(), 1 << 22);
  const std::string small = archive_of(tensors, true);
  EXPECT_LT(small.size(), 5000);
  EXPECT_EQ(archive_of(tensors, true), small);
  EXPECT_EQ(load(at("good.npz")).at("w").numel(), 1 << 22);
  EXPECT_THAT([&] { load(at("good.npz"), {.max_bytes = 1000}); },
              throws(ErrorKind::bound, "4194304 bytes", "max_bytes of 1000"));
}

TEST_F(Npz, ListsAMemberThatIsNoArray) {
  const std::string both = archive_of({{"a", ones({1})}, {"b", ones({1})}}, false);
  const NamedTensors arrays = load(folder.write("a.npz", replaced(both, "b.npy", "b.txt")));
  EXPECT_EQ(arrays.at("a").item<int>(), 1);
  EXPECT_THAT([&] { arrays.at("b.txt"); }, throws(ErrorKind::type, "not an array"));
  expect_refused(replaced(both, "b.npy", "a.npy"), R"("a" twice)");
  expect_refused(replaced(both, ".npy", ".txt"), "without .npy files");
}

TEST_F(Npz, RecognisesAPyTorchCheckpoint) {
  expect_refused(replaced(archive_of({{"m/data", ones({1})}}, false), ".npy", ".pkl"), "pickle");
}

TEST_F(Npz, RefusesAFileCutOffAtAnyByte) {
  const std::string whole = archive_of({{"w", ones({2})}}, true);
  for (std::size_t length = 1; length < whole.size(); ++length) {
    expect_refused(whole.substr(0, length), "download: it has " + std::to_string(length));
  }
}

TEST_F(Npz, NoticesAChangedByte) {
  expect_refused(
      replaced(archive_of({{"w", full({9}, 'x' + 0, u8)}}, false), "xxxxxxxxx", "xxxxyxxxx"),
      "CRC");
}

TEST_F(Npz, RefusesWhatItCannotUnpack) {
  const std::string stored = archive_of({{"w", ones({2})}}, false);
  expect_refused(patched<std::uint16_t>(stored, flags, 1), "encrypted");
  expect_refused(patched<std::uint16_t>(stored, method, 14), "method 14");
}

TEST_F(Npz, RefusesFalseSizesWithoutAllocatingThem) {
  const NamedTensors tensors{{"w", zeros({100}, u8)}};
  for (const bool compress : {false, true}) {
    const std::string archive = archive_of(tensors, compress);
    expect_refused(patched<std::uint32_t>(archive, size, 4'000'000'000), "cannot hold");
    expect_refused(patched<std::uint32_t>(archive, stored_size, 4'000'000'000), "claim more");
    expect_refused(patched<std::uint32_t>(archive, size, 227), R"(member "w.npy")");
    expect_refused(patched<std::uint32_t>(archive, size, 229), R"(member "w.npy")");
  }
}

}  // namespace
}  // namespace lt::test_files
