#include <sstream>

#include "io/file_test.h"
#include "io/gguf_bytes.h"
#include "io/gguf_contents.h"
#include "support/tensors.h"

namespace lt::test_files {
namespace {

using namespace gguf;
using test::matches;
using Integers = std::vector<std::int64_t>;

class GgufFile : public FileTest {
 protected:
  void expect_refused(const std::string& header, const std::string& message) const {
    const auto path = folder.write("bad.gguf", header + std::string(256, '\0'));
    EXPECT_THAT([&] { Gguf{path}; }, throws(ErrorKind::format, "bad.gguf", message));
  }
};

TEST_F(GgufFile, DequantisesEachTypeAsTheReferenceDoes) {
  for (const bool map : {false, true}) {
    const Gguf file(fixture("blocks.gguf"), {.map = map});
    for (const auto& [name, want] : load(fixture("blocks.dequantized.npz"))) {
      EXPECT_EQ(file.entries().at(name).type, name);
      if (name != "IQ4_NL") {
        EXPECT_TRUE(matches(file.tensor(name).to(f32), want)) << name;
      }
    }
  }
}

TEST_F(GgufFile, MultipliesEachTypeAsItLies) {
  const Gguf file(fixture("blocks.gguf"));
  test::Random random(1);
  for (const auto& [name, entry] : file.entries()) {
    if (!entry.is_quantized) continue;
    const Tensor x = test::random_tensor(random, {3, entry.sizes[1]});
    EXPECT_TRUE(matches(linear(x, file.quantized(name)), linear(x, file.tensor(name)))) << name;
  }
}

TEST_F(GgufFile, HasMetadataOfEveryKind) {
  EXPECT_EQ(Gguf(fixture("blocks.gguf")).metadata(),
            (Gguf::Metadata{{"general.architecture", "test"},
                            {"small", 200},
                            {"large", -(std::int64_t{1} << 40)},
                            {"vast", 0x1p64},
                            {"real", 0.5},
                            {"flag", true},
                            {"texts", std::vector<std::string>{"é", ""}},
                            {"integers", Integers{1, -2}},
                            {"reals", std::vector{1.5}}}));
}

TEST_F(GgufFile, RefusesATensorOnlyWhenItIsUsed) {
  const Gguf file(fixture("blocks.gguf"));
  EXPECT_EQ(file.entries().at("IQ4_NL").sizes, (Integers{2, 64}));
  EXPECT_THAT([&] { file.tensor("IQ4_NL"); },
              throws(ErrorKind::type, "as IQ4_NL", "gguf_test.cpp"));
  EXPECT_THAT([&] { file.quantized("F16"); }, throws(ErrorKind::type, "not quantised"));
  EXPECT_THAT([&] { file.tensor("other"); }, throws(ErrorKind::argument, "no tensor"));
  EXPECT_THAT([] { Gguf(fixture("blocks.gguf"), {.max_bytes = 1000}); }, throws(ErrorKind::bound));
}

TEST_F(GgufFile, NamesWhatIsWrongWithAHeader) {
  expect_refused(start(0, 0, 1), "version 1");
  expect_refused(start(0, 0, 3 << 24), "big-endian");
  expect_refused(start(UINT64_MAX, 0), "its header goes on");
  expect_refused(start(0, 1) + text("k") + word(13), "unknown type 13");
  expect_refused(start(0, 1) + text("k") + word(9) + word(9), "nested arrays");
  expect_refused(start(0, 2) + text("k") + word(4) + word(1) + text("k") + word(4), "comes twice");
  expect_refused(start(0, 1) + text("general.alignment") + word(4), "general.alignment");
  expect_refused(start(1, 0) + description("w", Integers(17, 1), 0), "limit of 16");
  expect_refused(start(1, 0) + description("w", {1LL << 40, 1LL << 40}, 0), "too large");
  expect_refused(start(1, 0) + description("w", {33}, 2), "whole blocks of Q4_0");
  expect_refused(start(1, 0) + description("w", {1000}, 0), "needs 4064");
  expect_refused(start(2, 0) + description("a", {16}, 0) + description("b", {8}, 0, 32), "overlap");
  EXPECT_THAT([] { Gguf(fixture("mixed.safetensors")); }, throws(ErrorKind::format, "lt::load"));
  EXPECT_THAT([] { load(fixture("blocks.gguf")); }, throws(ErrorKind::format, "lt::Gguf"));
}

TEST_F(GgufFile, DamagedAtRandomIsReadOrRefused) {
  std::ostringstream whole;
  whole << std::ifstream(fixture("blocks.gguf"), std::ios::binary).rdbuf();
  test::Random random(2);
  int opened = 0;
  for (int round = 0; round < 100; ++round) {
    std::string bytes = whole.str();
    bytes[random() % 800] = static_cast<char>(random());
    if (round % 10 == 0) bytes.resize(random() % bytes.size());
    opened += reads_as_gguf(folder.write("damaged.gguf", bytes)) ? 1 : 0;
  }
  EXPECT_GT(opened, 10);
  EXPECT_LT(opened, 90);
}

}  // namespace
}  // namespace lt::test_files
