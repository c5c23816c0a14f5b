// The tokenizer on folders that have a vocab.txt, and the text that it gives back.

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "io/scratch_files.h"
#include "tokenizer/text_stream.h"
#include "tokenizer/tokenizer.h"

namespace tokenizer {
namespace {

using lt::ErrorKind;
using lt::test_files::throws;
using ::testing::ElementsAre;
using namespace std::string_literals;

using Files = std::vector<std::pair<std::string, std::string>>;

Tokenizer tokenizer_of(const std::string& vocabulary, const Files& others = {},
                       const Options& options = {}) {
  const lt::test_files::ScratchFolder folder;
  folder.write("vocab.txt", vocabulary);
  for (const auto& [name, contents] : others) folder.write(name, contents);
  return Tokenizer(folder.path(), options);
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

TEST(Tokenizer, ClassesCharactersAsUnicode8Did) {
  EXPECT_EQ(pieces("a\u0951a a\u08d4a a\u2e42a a\u2e43a"), "a ##a [UNK] a [UNK] a [UNK]");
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
    const Tokenizer tokenizer = tokenizer_of(vocabulary, {}, {.model_size = 4});
    EXPECT_THAT(tokenizer.encode("a b"), ElementsAre(2, 0, 1, 3)) << vocabulary;
  }
}

TEST(Vocabulary, RefusesWhatItWouldMisread) {
  const auto expect_refused = [](const std::string& vocabulary, const std::string& problem) {
    EXPECT_THAT([&] { tokenizer_of(vocabulary); }, throws(ErrorKind::format, "vocab.txt", problem));
  };
  expect_refused("", "lacks the token [CLS]");
  expect_refused("[CLS]\n[SEP]\n", "lacks the token [UNK]");
  expect_refused("[UNK]\n\n[CLS]\n[SEP]\n", "is blank on line 2");
  expect_refused("[UNK]\r\ncaf\xe9\r\n", "line 2 of");
  expect_refused("[\0U\0N\0K\0]\0"s, "UTF-16");
}

constexpr const char* cased = "[UNK]\n[CLS]\n[SEP]\ne\nE\né\nÉ\n<s>\n";

Tokenizer configured(const std::string& config, const Options& options = {}) {
  return tokenizer_of(cased, {{"tokenizer_config.json", config}}, options);
}

TEST(TokenizerConfig, DecidesCaseAndAccents) {
  EXPECT_THAT(configured("{}").encode_bare("É"), ElementsAre(3));
  EXPECT_THAT(configured(R"({"strip_accents": false})").encode_bare("É"), ElementsAre(5));
  const std::string keep_case = R"({"do_lower_case": false, "strip_accents": null})";
  EXPECT_THAT(configured(keep_case).encode_bare("É"), ElementsAre(6));
  EXPECT_THAT(configured(keep_case, {.lowercase = true}).encode_bare("É"), ElementsAre(5));
  EXPECT_THAT(configured(R"({"tokenize_chinese_chars": false})").encode_bare("e中"),
              ElementsAre(0));
}

TEST(TokenizerConfig, NamesSpecialTokensAndAddsOthers) {
  EXPECT_THAT(configured(R"({"cls_token": {"content": "<s>"}})").encode("e"), ElementsAre(7, 3, 2));
  EXPECT_THAT(configured(R"({"added_tokens_decoder": {"8": {"content": "Zork"}}})").encode("eZORK"),
              ElementsAre(1, 3, 8, 2));
  const Tokenizer older = tokenizer_of(
      cased, {{"added_tokens.json", R"({"<b>": 8, "<a>": 9})"},
              {"special_tokens_map.json", R"({"additional_special_tokens": ["<a>"]})"}});
  EXPECT_THAT(older.encode_bare("<B><a><A>"), ElementsAre(8, 9, 0, 0, 0));
  EXPECT_EQ(older.id_of("<a>"), 9);
  EXPECT_TRUE(older.is_special(9));
  EXPECT_FALSE(older.is_special(8));
}

TEST(TokenizerConfig, MayAddATokenThatTheModelLacksUntilItIsUsed) {
  const Tokenizer words = configured(R"({"pad_token": "<pad>"})", {.model_size = 8});
  EXPECT_THAT(words.encode_bare("e"), ElementsAre(3));
  EXPECT_THAT([&] { words.encode("e<pad>"); }, throws(ErrorKind::format, "<pad>", "model lacks"));
}

TEST(TokenizerConfig, ChoosesTheEndThatIsCut) {
  EXPECT_THAT(configured("{}").truncated({1, 3, 4, 5, 2}, 3), ElementsAre(1, 3, 2));
  EXPECT_THAT(configured(R"({"truncation_side": "left"})").truncated({1, 3, 4, 5, 2}, 3),
              ElementsAre(1, 5, 2));
}

TEST(TokenizerConfig, IsRefusedForAnotherKindOfTokenizer) {
  EXPECT_THAT([] { configured(R"({"tokenizer_class": "BertJapaneseTokenizer"})"); },
              throws(ErrorKind::format, "tokenizer_config.json", "BertJapaneseTokenizer"));
  EXPECT_THAT([] { configured(R"({"do_lower_case": "no"})"); },
              throws(ErrorKind::format, "tokenizer_config.json", "do_lower_case"));
}

TEST(Decode, JoinsWordPieces) {
  const Tokenizer words = tokenizer_of("[UNK]\n[CLS]\n[SEP]\ncat\n##s\n,\n");
  EXPECT_EQ(words.decode(words.encode("Cats , cat")), "[CLS] cats, cat [SEP]");
}

TEST(TextStream, HoldsBackAnUnfinishedCharacter) {
  TextStream stream;
  EXPECT_EQ(stream.append("a\xF0\x9F"), "a");
  EXPECT_EQ(stream.append("\x8D"), "");
  EXPECT_EQ(stream.append("\x95!\xC3"), "🍕!");
  EXPECT_EQ(stream.finish(), "\uFFFD");
  EXPECT_EQ(stream.finish(), "");
}

TEST(TextStream, ReplacesWhatCannotBeACharacter) {
  EXPECT_EQ(TextStream().append("\xE6\x9Dx\x80\xFF\xC3\xC3\xA9"), "\uFFFDx\uFFFD\uFFFD\uFFFDé");
  for (const char* start : {"\xC0\x80", "\xE0\x9F", "\xED\xA0", "\xF0\x8F", "\xF4\x90"}) {
    EXPECT_EQ(TextStream().append(start), "\uFFFD\uFFFD");
  }
}

}  // namespace
}  // namespace tokenizer
