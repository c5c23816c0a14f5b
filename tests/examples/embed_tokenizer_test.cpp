#include "tokenizer.h"

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "common/file.h"
#include "common/text_file.h"
#include "io/scratch_files.h"
#include "reference.h"

namespace embed {
namespace {

using lt::ErrorKind;
using lt::test_files::throws;
using ::testing::ElementsAre;
using namespace std::string_literals;

Tokenizer tokenizer_of(const std::string& vocabulary) {
  std::istringstream in(vocabulary);
  return {in, "vocab.txt"};
}

/// The tokens of `text` between [CLS] and [SEP], under a tiny vocabulary.
std::string pieces(const std::string& text) {
  const std::vector<std::string> tokens{
      "[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "##a", "cat", "cats", "##s", "##sup",
      "##up",  "cafe",  "mask",  "[",     "]",      ",", "$",   "«",   "中",   "文",  "ß"};
  std::string vocabulary;
  for (const std::string& token : tokens) vocabulary += token + "\n";
  const TokenIds ids = tokenizer_of(vocabulary).encode(text);
  EXPECT_EQ(tokens.at(ids.front()), "[CLS]");
  EXPECT_EQ(tokens.at(ids.back()), "[SEP]");

  std::string joined;
  for (std::size_t i = 1; i + 1 < ids.size(); ++i) joined += (i > 1 ? " " : "") + tokens.at(ids[i]);
  return joined;
}

TEST(Tokenizer, TakesTheLongestPieceFirst) {
  EXPECT_EQ(pieces("cat cats catsup cafes"), "cat cats cats ##up cafe ##s");
}

TEST(Tokenizer, MakesAWholeWordUnknown) {
  EXPECT_EQ(pieces("a catsx dog a🍕 a"), "a [UNK] [UNK] [UNK] a");
}

TEST(Tokenizer, GivesOnlyTheMarkersForNoWords) {
  EXPECT_EQ(pieces(""), "");
  EXPECT_EQ(pieces(" \t\r\n\u200b"), "");
}

TEST(Tokenizer, DropsCaseAndAccents) { EXPECT_EQ(pieces("CAFÉ Cafe\u0301 Ä ẞ"), "cafe cafe a ß"); }

TEST(Tokenizer, SplitsAtAnySpaceAndDropsControls) {
  EXPECT_EQ(pieces("a\ta\na\u00a0a\u3000a\u2028a"), "a a a a a a");
  EXPECT_EQ(pieces("c\0a\u00adt\ufffd\vs"s), "cats");
}

TEST(Tokenizer, SeparatesPunctuationAndIdeographs) {
  EXPECT_EQ(pieces("«cat,,a$a"), "« cat , , a $ a");
  EXPECT_EQ(pieces("a中文cat"), "a 中 文 cat");
  EXPECT_EQ(pieces("a€a"), "[UNK]");
}

TEST(Tokenizer, LimitsWordsToAHundredCharacters) {
  std::string word;
  for (int i = 0; i < 100; ++i) word += "á";
  EXPECT_THAT(pieces(word), ::testing::MatchesRegex("a( ##a){99}"));
  EXPECT_EQ(pieces(word + "a"), "[UNK]");
}

TEST(Tokenizer, KeepsSpecialTokensInText) {
  EXPECT_EQ(pieces("a[MASK]cat [SEP][PAD]"), "a [MASK] cat [SEP] [PAD]");
  EXPECT_EQ(pieces("[[MASK]] [mask] [MASK"), "[ [MASK] ] [ mask ] [ mask");
}

TEST(Tokenizer, RefusesInvalidUtf8) {
  for (const char* text : {"caf\xe9 au lait", "caf\xc3", "caf\xc0\xaf", "caf\xed\xa0\x80"}) {
    EXPECT_THAT([&] { pieces(text); }, throws(ErrorKind::format, "not valid UTF-8 at byte 4"));
  }
}

TEST(Vocabulary, ReadsWhatEditorsSave) {
  for (const char* vocabulary :
       {"a\n[UNK]\n[CLS]\n[SEP]", "a\r\n[UNK]\r\n[CLS]\r\n[SEP]\r\n", "a\r[UNK]\r[CLS]\r[SEP]\r",
        "\ufeffa\n[UNK]\n[CLS]\n[SEP]\n", "a \n[UNK]\t\n[CLS]\n[SEP]\n\n\n"}) {
    const Tokenizer tokenizer = tokenizer_of(vocabulary);
    EXPECT_EQ(tokenizer.size(), 4) << vocabulary;
    EXPECT_THAT(tokenizer.encode("a b"), ElementsAre(2, 0, 1, 3)) << vocabulary;
  }
}

TEST(Vocabulary, RefusesWhatItWouldMisread) {
  const auto expect_refused = [](const std::string& vocabulary, const std::string& problem) {
    EXPECT_THAT([&] { tokenizer_of(vocabulary); }, throws(ErrorKind::format, "vocab.txt", problem));
  };
  expect_refused("", "no line [CLS]");
  expect_refused("[CLS]\n[SEP]\n", "no line [UNK]");
  expect_refused("[UNK]\n\n[CLS]\n[SEP]\n", "line 2 of vocab.txt is blank");
  expect_refused("[UNK]\r\ncaf\xe9\r\n", "line 2 of vocab.txt is not valid UTF-8");
  expect_refused("[\0U\0N\0K\0]\0"s, "UTF-16");
}

TEST_F(RealModel, TokenIdsEqualHuggingFaces) {
  std::ifstream vocabulary = common::open_file(folder / "vocab.txt");
  const Tokenizer tokenizer(vocabulary, "vocab.txt");
  const std::vector<ReferenceText> texts = reference_texts();
  ASSERT_FALSE(texts.empty());
  for (const auto& [text, ids] : texts) EXPECT_EQ(tokenizer.encode(text), ids) << text;
}

}  // namespace
}  // namespace embed
