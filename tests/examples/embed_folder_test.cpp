// How the encoder follows the files that sentence-transformers and transformers save.

#include <gmock/gmock.h>
#include <lt/lt.h>

#include <nlohmann/json.hpp>

#include <array>
#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include "bert.h"
#include "encoder.h"
#include "io/scratch_files.h"
#include "tiny_model.h"

namespace embed {
namespace {

using Json = nlohmann::json;
using lt::ErrorKind;
using lt::Tensor;
using lt::test_files::throws;
using ::testing::FloatNear;
using ::testing::Pointwise;

class Folder : public ::testing::Test {
 protected:
  Folder() { write_tiny_model(folder); }

  /// A row for each token, from the model alone. [CLS] is 1, [SEP] 2, "a" 3, "b" 4 and "c" 5.
  Tensor tokens(const TokenIds& ids) const {
    const Bert bert(read_config(folder.path() / "config.json"),
                    folder.path() / "model.safetensors");
    return bert(lt::tensor(ids, {1, ids.size()}), lt::ones({1, ids.size()}, lt::boolean))[0];
  }

  /// A longer sentence in the batch makes sure that padding does not count.
  void expect_embedding(const std::string& text, const Tensor& expected) const {
    const Encoder encoder(folder.path());
    EXPECT_EQ(encoder.width(), expected.numel());
    EXPECT_THAT(encoder.encode({text, text + " c c c"}).at(0).values,
                Pointwise(FloatNear(1e-5F), expected.to_vector<float>()));
  }

  void expect_refused(const std::string& file, const std::string& what) const {
    EXPECT_THAT([&] { return Encoder(folder.path()).width(); },
                throws(ErrorKind::format, file, what));
  }

  static Tensor unit(const Tensor& vector) { return vector / lt::sqrt(lt::sum(vector * vector)); }

  lt::test_files::ScratchFolder folder;
};

TEST_F(Folder, PoolsInEachModeInTheOrderGiven) {
  const Tensor x = tokens({1, 3, 2});
  const Tensor sum = x[0] + x[1] + x[2];
  write_modules(folder, {{"pooling_mode", "cls"}});
  expect_embedding("a", x[0]);
  write_modules(folder, {{"pooling_mode",
                          {"lasttoken", "weightedmean", "mean_sqrt_len_tokens", "mean", "max"}}});
  expect_embedding("a", lt::cat({x[2], (x[0] + 2 * x[1] + 3 * x[2]) / 6, sum / std::sqrt(3.0),
                                 sum / 3, lt::amax(x, 0)}));
  write_modules(folder, {{"pooling_mode_lasttoken", true},
                         {"pooling_mode_mean_tokens", false},
                         {"pooling_mode_max_tokens", true}});
  expect_embedding("a", lt::cat({lt::amax(x, 0), x[2]}));
}

TEST_F(Folder, NormalisesOnlyWhereItShouldAndThenKeepsTheFirstValues) {
  const Tensor mean = lt::mean(tokens({1, 3, 2}), 0);
  expect_embedding("a", unit(mean));
  folder.write("tokenizer_config.json", "{}");
  expect_embedding("a", mean);
  write_modules(folder, Json::object());
  expect_embedding("a", mean);
  write_modules(folder, Json::object(), {"Normalize"});
  expect_embedding("a", unit(mean));
  folder.write("config_sentence_transformers.json", R"({"truncate_dim": 3})");
  expect_embedding("a", unit(mean).narrow(0, 0, 3));
}

TEST_F(Folder, SetsTheLength) {
  const auto length = [&] { return Encoder(folder.path()).max_tokens(); };
  write_modules(folder, Json::object());
  folder.write("tokenizer_config.json", R"({"model_max_length": 1000000000000000019884624838656})");
  EXPECT_EQ(length(), 512);
  folder.write("tokenizer_config.json", R"({"model_max_length": 3})");
  expect_embedding("a b c", lt::mean(tokens({1, 3, 2}), 0));
  folder.write("sentence_bert_config.json", R"({"max_seq_length": 4})");
  expect_embedding("a b c", lt::mean(tokens({1, 3, 4, 2}), 0));
  folder.write("sentence_bert_config.json", R"({"max_seq_length": 600})");
  EXPECT_EQ(length(), 512);
  folder.write("sentence_bert_config.json", R"({"max_seq_length": 1})");
  expect_refused("max_seq_length", "no room");
}

TEST_F(Folder, SetsTheCase) {
  write_modules(folder, Json::object());
  folder.write("tokenizer_config.json", R"({"do_lower_case": false})");
  expect_embedding("A", lt::mean(tokens({1, 0, 2}), 0));
  folder.write("sentence_bert_config.json", R"({"do_lower_case": true})");
  expect_embedding("A", lt::mean(tokens({1, 3, 2}), 0));
}

TEST_F(Folder, PutsItsDefaultPromptFirst) {
  folder.write("config_sentence_transformers.json",
               R"({"prompts": {"query": "b "}, "default_prompt_name": "query"})");
  const Tensor x = tokens({1, 4, 3, 2});
  write_modules(folder, Json::object());
  expect_embedding("a", lt::mean(x, 0));
  EXPECT_EQ(Encoder(folder.path()).tokenizer().encode("a"), (TokenIds{1, 4, 3, 2}));
  write_modules(folder, {{"pooling_mode", {"mean", "cls"}}, {"include_prompt", false}});
  expect_embedding("a", lt::cat({(x[2] + x[3]) / 2, x[2]}));
}

TEST_F(Folder, MayHaveATokenizerJsonAndWeightsWithOtherNames) {
  const Tensor mean = lt::mean(tokens({1, 5, 3, 2}), 0);
  lt::NamedTensors renamed;
  for (const auto& [name, tensor] : lt::load(folder.path())) {
    std::string other = "bert." + name;
    if (name.ends_with("Norm.weight")) other.replace(other.rfind('.'), other.size(), ".gamma");
    if (name.ends_with("Norm.bias")) other.replace(other.rfind('.'), other.size(), ".beta");
    renamed.set(other, tensor);
  }
  lt::save(folder.path(), renamed);
  std::filesystem::remove(folder.path() / "vocab.txt");
  folder.write("tokenizer_config.json", R"({"tokenizer_class": "BertTokenizer"})");
  folder.write("tokenizer.json", R"({"model": {"type": "WordPiece",
      "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "b": 4, "c": 5}}})");
  expect_embedding("C a", mean);
}

TEST_F(Folder, IsRefusedForWhatWouldGiveOtherVectors) {
  write_modules(folder, Json::object(), {"Dense", "Normalize"});
  expect_refused("modules.json", "sentence_transformers.models.Dense");
  write_modules(folder, {{"pooling_mode", "median"}});
  expect_refused("1_Pooling/config.json", "median");
  write_modules(folder, {{"pooling_mode_attention", true}});
  expect_refused("1_Pooling/config.json", "pooling_mode_attention");

  write_modules(folder, Json::object());
  for (const auto& [file, contents, what] : std::vector<std::array<std::string, 3>>{
           {"sentence_bert_config.json", R"({"transformer_task": "fill-mask"})", "fill-mask"},
           {"sentence_bert_config.json", R"({"processing_kwargs": {"text": 1}})",
            "processing_kwargs"},
           {"config_sentence_transformers.json", R"({"model_type": "SparseEncoder"})",
            "SparseEncoder"},
           {"config_sentence_transformers.json", R"({"default_prompt_name": "query"})", "query"},
           {"adapter_config.json", "{}", "adapter"}}) {
    const std::filesystem::path path = folder.write(file, contents);
    expect_refused(file, what);
    std::filesystem::remove(path);
  }
}

}  // namespace
}  // namespace embed
