// A quick, repeatable share of what scripts/fuzz does at length.

#include <array>
#include <filesystem>
#include <random>
#include <string>

#include "io/file_test.h"

namespace lt::test_files {
namespace {

std::string mutated(std::string text, std::mt19937& random) {
  constexpr std::array tokens{"0",  "9", "-1", "4294967296", ",",
                              "\"", "'", "[",  "(",          "\xff\xff\xff\xff"};
  for (auto edits = 1 + random() % 3; edits > 0 && !text.empty(); --edits) {
    const std::size_t place = random() % text.size();
    const std::string token = tokens.at(random() % tokens.size());
    switch (random() % 5) {
      case 0: text[place] = static_cast<char>(random()); break;
      case 1: text[place] = static_cast<char>(text[place] ^ (1 << (random() % 8))); break;
      case 2: text.replace(place, token.size(), token); break;
      case 3: text.insert(place, token); break;
      default: text.erase(place, 1 + random() % 8);
    }
  }
  return text;
}

using Mutation = FileTest;

TEST_F(Mutation, GivesTensorsOrAnErrorAboutTheFile) {
  constexpr int rounds = 400;
  std::filesystem::copy(fixture("mixed.safetensors"), folder.path());
  std::mt19937 random(1);
  for (const std::string name : {"plain.npy", "fortran_big_endian_v3.npy", "stored.npz",
                                 "deflated.npz", "mixed.safetensors", "mixed.index.json"}) {
    const std::string original = contents_of(fixture(name));
    int loaded = 0;
    for (int round = 0; round < rounds; ++round) {
      std::filesystem::remove(at("mutant"));  // Truncating would wait for the disk.
      const auto path = folder.write("mutant", mutated(original, random));
      ASSERT_NO_THROW(loaded += loads_consistently(path, name.ends_with(".npy")) ? 1 : 0)
          << name << ", round " << round;
    }
    EXPECT_GT(loaded, 0) << name;
    EXPECT_LT(loaded, rounds) << name;
  }
}

}  // namespace
}  // namespace lt::test_files
