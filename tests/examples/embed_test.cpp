#include <gmock/gmock.h>
#include <lt/lt.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "encoder.h"
#include "io/scratch_files.h"
#include "reference.h"
#include "tiny_model.h"

namespace embed {
namespace {

using lt::ErrorKind;
using lt::test_files::throws;
using ::testing::FloatNear;
using ::testing::Not;
using ::testing::Pointwise;
using Rows = std::vector<std::size_t>;

Rows first_rows(std::size_t count) {
  Rows rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

TEST_F(RealModel, IsExplainedInAScreenful) {
  const std::string text = lt::explain(Encoder(folder).model());
  EXPECT_THAT(text, testing::HasSubstr(" times, layer "));
  EXPECT_LE(std::ranges::count(text, '\n'), 60);
}

TEST_F(RealModel, MixedBatchesMatchSentenceTransformersWithOneCompile) {
  const std::vector<ReferenceText> texts = reference_texts();
  const std::vector<float> expected =
      lt::load(reference_file("embeddings.safetensors")).at("embeddings").to_vector<float>();
  constexpr std::size_t width = 384;
  constexpr std::size_t empty = 3;
  constexpr std::size_t full = 32;
  constexpr std::size_t too_long = 33;
  ASSERT_EQ(texts.at(empty).text, "");
  ASSERT_EQ(texts.at(full).ids.size(), 256);
  ASSERT_GT(texts.at(too_long).ids.size(), 512);

  const std::int64_t compiles = lt::metrics().compiles;
  const Encoder encoder(folder);
  for (const Rows& rows : {Rows{0}, Rows{empty}, first_rows(7), first_rows(Encoder::max_batch),
                           Rows{4, full, empty}, Rows{too_long}}) {
    std::vector<std::string> sentences;
    for (const std::size_t row : rows) sentences.push_back(texts[row].text);
    const std::vector<Embedding> embeddings = encoder.encode(sentences);
    ASSERT_EQ(embeddings.size(), rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto row = expected.begin() + rows[i] * width;
      EXPECT_THAT(embeddings[i].values, Pointwise(FloatNear(1e-4F), std::vector(row, row + width)))
          << "text " << rows[i] << " in a batch of " << rows.size();
    }
  }
  EXPECT_EQ(lt::metrics().compiles - compiles, 1);
}

TEST_F(RealModel, TokenIdsEqualHuggingFaces) {
  const tokenizer::Tokenizer words(folder);
  const std::vector<ReferenceText> texts = reference_texts();
  ASSERT_FALSE(texts.empty());
  for (const auto& [text, ids] : texts) EXPECT_EQ(words.encode(text), ids) << text;
}

TEST_F(RealModel, FollowsTheFolderThatItIsIn) {
  const lt::test_files::ScratchFolder other;
  const auto expect_reference = [&](const char* name) {
    const lt::Tensor expected = lt::load(reference_file("embeddings.safetensors")).at(name);
    EXPECT_THAT(Encoder(other.path()).encode({reference_texts().at(33).text}).at(0).values,
                Pointwise(FloatNear(1e-4F), expected.to_vector<float>()));
  };
  for (const char* name : {"config.json", "vocab.txt", "model.safetensors"}) {
    std::filesystem::create_symlink(std::filesystem::absolute(folder / name), other.path() / name);
  }
  expect_reference("at_512");
  write_modules(other, {{"pooling_mode", "cls"}});
  other.write("tokenizer_config.json", R"({"model_max_length": 48})");
  expect_reference("cls_at_48");
}

/// A sentence of the tiny model, with a token per word.
std::string words(std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += {"abc"[i * i % 7 % 3], ' '};
  return text;
}

class TinyModel : public ::testing::Test {
 protected:
  TinyModel() { write_tiny_model(folder); }

  /// Loading must fail with this error, and work again once the files are restored.
  void expect_error(ErrorKind kind, const std::string& file, const std::string& problem) const {
    EXPECT_THAT([&] { return Encoder(folder.path()).max_tokens(); },
                throws(kind, (folder.path() / file).string(), problem));
    write_tiny_model(folder);
    EXPECT_EQ(Encoder(folder.path()).encode({"a b"}).at(0).values.size(), 8);
  }

  void configure(const std::string& key, const nlohmann::json& value) const {
    nlohmann::json config = tiny_config();
    config[key] = value;
    folder.write("config.json", config.dump());
  }

  void expect_the_cpus_embeddings(const lt::Device& device) const {
    const Encoder reference(folder.path());
    const Encoder encoder(folder.path(), device);
    for (const std::vector<std::string>& batch :
         {std::vector{words(3)}, {words(40), words(0), words(17)}}) {
      const std::vector<Embedding> want = reference.encode(batch);
      const std::int64_t transfers = lt::metrics().transfers;
      const std::vector<Embedding> got = encoder.encode(batch);
      EXPECT_GT(lt::metrics().transfers, transfers) << "the device was not used";
      for (std::size_t i = 0; i < batch.size(); ++i)
        EXPECT_THAT(got.at(i).values, Pointwise(FloatNear(1e-5F), want[i].values)) << batch[i];
    }
  }

  lt::test_files::ScratchFolder folder;
};

TEST_F(TinyModel, ASentenceHasOneEmbeddingInAnyCompany) {
  // Two full batches, the second of them at both bounds, and one sentence more.
  std::vector<std::string> sentences{words(510), words(600)};
  for (std::size_t i = 0; i < 63; ++i) sentences.push_back(words(i * 37 % 63));

  const std::int64_t compiles = lt::metrics().compiles;
  const Encoder encoder(folder.path());
  const std::vector<Embedding> together = encoder.encode(sentences);
  ASSERT_EQ(together.size(), sentences.size());
  for (std::size_t i = 0; i < sentences.size(); ++i) {
    const Embedding alone = encoder.encode({sentences[i]}).at(0);
    EXPECT_THAT(together[i].values, Pointwise(FloatNear(1e-5F), alone.values)) << i;
  }
  EXPECT_THAT(together[2].values, Not(Pointwise(FloatNear(1e-3F), together[3].values)));
  EXPECT_EQ(lt::metrics().compiles - compiles, 1);
}

TEST_F(TinyModel, GivesTheCpusEmbeddingsOnTheSampleDriver) {
  const lt::Device device = lt::load_driver(LT_SAMPLE_DRIVER).at(0);
  expect_the_cpus_embeddings(device);
  write_modules(folder, {{"pooling_mode", {"cls", "max", "weightedmean", "lasttoken"}}});
  expect_the_cpus_embeddings(device);
}

TEST_F(TinyModel, GivesTheCpusEmbeddingsOnOpenClWithNoFallback) {
  lt::Device device;
  try {
    device = lt::Device("opencl");
  } catch (const lt::Error& error) {
    GTEST_SKIP() << error.what();
  }
  const std::int64_t fallbacks = lt::metrics().fallbacks;
  expect_the_cpus_embeddings(device);
  write_modules(folder, {{"pooling_mode", {"cls", "max", "weightedmean", "lasttoken"}}});
  expect_the_cpus_embeddings(device);
  EXPECT_EQ(lt::metrics().fallbacks, fallbacks);
}

TEST_F(TinyModel, CutsALongSentenceAndReportsItsLength) {
  const Encoder encoder(folder.path());
  const Embedding full = encoder.encode({words(510)}).at(0);
  const Embedding cut = encoder.encode({words(511)}).at(0);
  EXPECT_EQ(full.tokens, encoder.max_tokens());
  EXPECT_EQ(cut.tokens, 513);
  EXPECT_EQ(cut.values, full.values);
}

TEST_F(TinyModel, EncodesNoSentences) { EXPECT_TRUE(Encoder(folder.path()).encode({}).empty()); }

TEST_F(TinyModel, NamesASentenceThatIsNotUtf8) {
  const Encoder encoder(folder.path());
  const auto call = [&] { encoder.encode({"a", "b\xff"}); };
  EXPECT_THAT(call, throws(ErrorKind::format, "sentence 2 is not valid UTF-8"));
}

TEST_F(TinyModel, NamesAMissingFile) {
  std::filesystem::remove(folder.path() / "model.safetensors");
  expect_error(ErrorKind::file, "model.safetensors", "does not exist (bert.cpp:");
  std::filesystem::remove(folder.path() / "config.json");
  expect_error(ErrorKind::file, "config.json", "No such file");
  std::filesystem::remove(folder.path() / "vocab.txt");
  EXPECT_THAT([&] { return Encoder(folder.path()).width(); },
              throws(ErrorKind::file, folder.path().string(), "no tokenizer.json, vocab.txt"));
}

TEST_F(TinyModel, NamesATruncatedFile) {
  std::filesystem::resize_file(folder.path() / "model.safetensors", 10'000);
  expect_error(ErrorKind::format, "model.safetensors", "is cut off");
  std::filesystem::resize_file(folder.path() / "vocab.txt", 20);
  expect_error(ErrorKind::format, "vocab.txt", "has 4 tokens, but the model has 6");
  std::filesystem::resize_file(folder.path() / "config.json", 20);
  expect_error(ErrorKind::format, "config.json", "not a JSON object");
}

TEST_F(TinyModel, RefusesAConfigThatItCannotFollow) {
  configure("model_type", "mpnet");
  expect_error(ErrorKind::format, "config.json", R"(only "bert" is supported)");
  configure("hidden_act", "relu");
  expect_error(ErrorKind::format, "config.json", "relu");
  configure("position_embedding_type", "relative_key");
  expect_error(ErrorKind::format, "config.json", "relative_key");
  configure("is_decoder", true);
  expect_error(ErrorKind::format, "config.json", "is_decoder");
  configure("num_attention_heads", 0);
  expect_error(ErrorKind::format, "config.json", "num_attention_heads");
  configure("num_attention_heads", 3);
  expect_error(ErrorKind::format, "config.json", "not a multiple");
}

TEST_F(TinyModel, RefusesWeightsOfAnotherModel) {
  configure("intermediate_size", 16);
  expect_error(ErrorKind::format, "model.safetensors", "config.json implies [16");
  configure("num_hidden_layers", 2);
  expect_error(ErrorKind::argument, "model.safetensors", "no tensor \"encoder.layer.1.");
}

}  // namespace
}  // namespace embed
