// Files that are damaged, too large, or need what the library lacks.

#include <sstream>

#include "onnx/writer.h"
#include "support/tensors.h"

namespace lt::test_onnx {
namespace {

using test::values;
using test_files::ScratchFolder;
using test_files::throws;
using testing::ElementsAre;

Bytes scaling(const Bytes& weight = reals("w", {2}, {2, 3})) {
  return model(input("x", {"n", 2}) + weight + node("Mul", {"x", "w"}, {"y"}) + output("y"));
}

Bytes external(const std::string& location, const std::string& offset = "0") {
  const auto entry = [](const std::string& key, const std::string& value) {
    return field(13, field(1, key) + field(2, value));
  };
  return scaling(initializer(
      "w", kFloat, {2}, entry("location", location) + entry("offset", offset) + number(14, 1)));
}

/// A function of the domain "local" from "x" to "y".
Bytes function(const std::string& name, const Bytes& nodes) {
  return field(25, field(1, name) + field(10, "local") + field(4, "x") + field(5, "y") + nodes);
}

Bytes calling(const std::string& name) {
  return model(input("x", {2}) + node(name, {"x"}, {"y"}, domain("local")) + output("y"));
}

TEST(OnnxReading, OneErrorListsAllThatIsUnsupported) {
  const Bytes file =
      model(input("x", {2}) + input("words", {1}, kString) + node("Invent", {"x"}, {"a"}) +
            node("Invent", {"a"}, {"b"}) + node("Relu", {"b"}, {"c"}, integer("slope", 1)) +
            node("Pad", {"c"}, {"d"}, text("mode", "spiral")) + output("d"));
  EXPECT_THAT([&] { opened(file); },
              throws(ErrorKind::unsupported, R"(the operator Invent, in "a", "b")",
                     "the type string", R"("words")", R"("slope")", R"("spiral")"));
  EXPECT_EQ(summarize_onnx(ScratchFolder().write("m.onnx", file)).unsupported.size(), 4);
}

TEST(OnnxReading, NamesWhatAFileIsInstead) {
  EXPECT_THAT([] { opened("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"); },
              throws(ErrorKind::format, "git lfs pull"));
  EXPECT_THAT([] { opened("PK\x03\x04 and so on"); },
              throws(ErrorKind::format, "torch.onnx.export"));
  EXPECT_THAT([] { opened(""); }, throws(ErrorKind::format, "empty"));
  EXPECT_THAT([] { load(ScratchFolder().write("m.onnx", scaling())); },
              throws(ErrorKind::format, "lt::OnnxModel"));
}

TEST(OnnxReading, RefusesEveryTruncation) {
  const Bytes file = scaling();
  for (std::size_t length = 1; length < file.size(); ++length)
    EXPECT_THAT([&] { opened(file.substr(0, length)); }, throws(ErrorKind::format)) << length;
}

TEST(OnnxReading, AChangedByteGivesAModelOrAnError) {
  test::Random random(1);
  int refused = 0;
  for (int i = 0; i < 500; ++i) {
    Bytes file = scaling();
    file[random() % file.size()] = static_cast<char>(random());
    try {
      eval(opened(file)({ones({3, 2})}));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 250);
  EXPECT_LT(refused, 500);
}

TEST(OnnxReading, RefusesTensorsAndEdgesThatDoNotAddUp) {
  EXPECT_THAT([] { opened(scaling(reals("w", {1LL << 40}, {1}))); },
              throws(ErrorKind::format, R"("w")", "but has 4"));
  EXPECT_THAT([] { opened(scaling(reals("w", {-1}, {1}))); }, throws(ErrorKind::format, "shape"));
  EXPECT_THAT([] { opened(scaling("")); }, throws(ErrorKind::format, R"(needs the value "w")"));
  EXPECT_THAT([] { opened(scaling(), {.max_bytes = 7}); }, throws(ErrorKind::bound, "max_bytes"));
}

TEST(OnnxReading, TakesExternalDataFromTheModelsFolderAlone) {
  const ScratchFolder outer;
  std::filesystem::create_directory(outer.path() / "model");
  const Bytes data = test_files::bytes_of<float>({0, 5, 7});
  outer.write("model/data", data);
  const std::filesystem::path secret = outer.write("secret", data);
  std::filesystem::create_symlink(secret, outer.path() / "model/link");
  const auto open = [&](const Bytes& file) { return OnnxModel(outer.write("model/m.onnx", file)); };

  EXPECT_THAT(values(open(external("data", "4"))({ones({1, 2})})[0]), ElementsAre(5, 7));
  EXPECT_THAT([&] { open(external("data", "8")); }, throws(ErrorKind::format, R"("w")"));
  EXPECT_THAT([&] { open(external("gone")); }, throws(ErrorKind::file, R"("gone")", "missing"));
  for (const std::string& location : Names{"../secret", secret, "link"})
    EXPECT_THAT([&] { open(external(location)); }, throws(ErrorKind::format, "outside"));
}

TEST(OnnxReading, InlinesFunctions) {
  const Bytes file = calling("Twice") + function("Twice", node("Add", {"x", "x"}, {"y"}, "", 7));
  EXPECT_THAT(values(opened(file)({test::floats({1, 2})})[0]), ElementsAre(2, 4));
}

TEST(OnnxReading, LimitsNestingAndInlining) {
  Bytes graph = output("x");
  for (int i = 0; i < 100; ++i) graph = node("If", {"x"}, {"y"}, body("then_branch", graph));
  EXPECT_THAT([&] { opened(model(graph)); }, throws(ErrorKind::format, "64 deep"));

  const auto call = [](const std::string& name, const std::string& from, const std::string& to) {
    return node(name, {from}, {to}, domain("local"), 7);
  };
  EXPECT_THAT([&] { opened(calling("F") + function("F", call("F", "x", "y"))); },
              throws(ErrorKind::format, "64 deep"));

  // Each function calls the next twice, which comes to 2^40 nodes.
  Bytes file = calling("0") + function("40", node("Relu", {"x"}, {"y"}, "", 7));
  for (int i = 0; i < 40; ++i) {
    const std::string next = std::to_string(i + 1);
    file += function(std::to_string(i), call(next, "x", "t") + call(next, "t", "y"));
  }
  EXPECT_THAT([&] { opened(file); }, throws(ErrorKind::format, "2000000 nodes"));
}

TEST(OnnxReading, TheManualListsTheOperatorsOfTheTable) {
  std::ostringstream page;
  page << std::ifstream(LT_SOURCE_DIR "/docs/onnx.md").rdbuf();
  const std::string manual = page.str();
  const std::size_t start = manual.find("```text\n", manual.find("## Operators")) + 8;
  std::istringstream block(manual.substr(start, manual.find("```", start) - start));
  Names listed;
  for (std::string name; block >> name;) listed.push_back(name);
  EXPECT_THAT(listed, testing::UnorderedElementsAreArray(onnx_operators()));
}

}  // namespace
}  // namespace lt::test_onnx
