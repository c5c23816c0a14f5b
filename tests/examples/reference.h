#pragma once

// The real model, and what Hugging Face's tokenizer makes of some texts. See data/README.md.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "common/file.h"
#include "common/text_file.h"
#include "options.h"
#include "tokenizer.h"

namespace embed {

inline std::filesystem::path reference_file(const std::string& name) {
  return std::filesystem::path(LT_SOURCE_DIR) / "tests/examples/data" / name;
}

struct ReferenceText {
  std::string text;
  TokenIds ids;
};

inline std::vector<ReferenceText> reference_texts() {
  std::ifstream file = common::open_file(reference_file("tokens.jsonl"));
  std::vector<ReferenceText> texts;
  for (const std::string& line : common::read_lines(file, "tokens.jsonl")) {
    const nlohmann::json fields = nlohmann::json::parse(line);
    texts.push_back({fields.at("text").get<std::string>(), fields.at("ids").get<TokenIds>()});
  }
  return texts;
}

/// For tests that need the downloaded model.
class RealModel : public ::testing::Test {
 protected:
  void SetUp() override {
    // The weights come last, so a failed download skips the tests instead of failing them.
    if (!std::filesystem::exists(folder / "model.safetensors")) {
      GTEST_SKIP() << "There is no model in " << folder << ". Run scripts/fetch-model to get it.";
    }
  }

  std::filesystem::path folder = default_model_folder();
};

}  // namespace embed
