// The variables that write files or look for NaN.

#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "io/scratch_files.h"
#include "support/fresh_process.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

namespace fs = std::filesystem;
using test_files::ScratchFolder;
using test_files::throws;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string contents(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::vector<fs::path> entries(const fs::path& folder) {
  return {fs::directory_iterator(folder), {}};
}

std::string here(int line) { return "switches_test.cpp:" + std::to_string(line); }

TEST(Dump, CreatesItsFolderAndWritesEachGraphOnceAfterEachPass) {
  with_variable("LT_DUMP", "", [] {
    const ScratchFolder scratch;
    const fs::path folder = scratch.path() / "not" / "there";
    setenv("LT_DUMP", folder.c_str(), /*overwrite=*/1);
    const auto body = [](const Tensor& x) {
      const Scope scope("\"&amp;\\N");
      return exp(x) + x;
    };
    compile(body, {{f32, {4}}});
    const fs::path graph = entries(folder).at(0);
    EXPECT_EQ(entries(graph).size(), 22);
    EXPECT_THAT(contents(graph / "0-recorded.txt"), HasSubstr("%1 = exp %0 : f32[4]\n# add in "));
    EXPECT_THAT(contents(graph / "9-fuse.dot"),
                AllOf(HasSubstr("subgraph cluster_k0"), HasSubstr(R"(\"&amp;amp;\\N)")));
    fs::remove_all(graph);
    compile(body, {{f32, {4}}});
    EXPECT_EQ(entries(folder).size(), 0);
    compile(body, {{f32, {5}}});
    EXPECT_EQ(entries(folder).size(), 1);
  });
}

TEST(Dump, SaysWhyItCannot) {
  with_variable("LT_DUMP", "/dev/null/graphs", [] {
    EXPECT_THAT([] { eval(ones({2})); },
                throws(ErrorKind::file, "LT_DUMP", "/dev/null/graphs", "Not a directory"));
  });
}

TEST(Profile, PrintsItsTableAtExit) {
  with_variable(
      "LT_PROFILE", "/dev/null", [] { eval(exp(ones({2}))); }, "GFLOP/s.*exp +f32\\[2\\]");
}

TEST(Profile, SaysAtOnceIfItCannotWrite) {
  with_variable("LT_PROFILE", "/dev/null/trace.json", [] {
    EXPECT_THAT([] { eval(ones({2})); }, throws(ErrorKind::file, "LT_PROFILE", "Not a directory"));
  });
}

TEST(PerfMap, NamesGeneratedCode) {
  with_variable("LT_PERF_MAP", "1", [] {
    unsetenv("LT_JIT");
    const fs::path map = "/tmp/perf-" + std::to_string(getpid()) + ".map";
    eval(tanh(floats({1, 2}) * 2));
    const std::string name = " lt: mul, tanh (" + here(__LINE__ - 1) + ")\n";
#ifdef __x86_64__
    EXPECT_EQ(contents(map).ends_with(name), __builtin_cpu_supports("avx2") != 0) << contents(map);
#else
    EXPECT_FALSE(contents(map).ends_with(name));
#endif
    fs::remove(map);
  });
}

TEST(CheckNan, NamesTheFirstOperatorInsideAFusedKernel) {
  with_variable("LT_CHECK_NAN", "1", [] {
    const int line = __LINE__;
    const auto body = [](const Tensor& x) {
      const Tensor logs = log(x - 2);
      return std::vector{sqrt(x - 4), logs * 0};
    };
    const Function function = compile(body, {{f16, {Dim::up_to(4)}}});
    EXPECT_THAT([&] { function({floats({1, 5}).to(f16)}); },
                throws(ErrorKind::value, "log: the first NaN", here(line + 2)));
    EXPECT_THAT([&] { eval(body(floats({3, 5}))); },
                throws(ErrorKind::value, "sqrt: ", here(line + 3)));
    EXPECT_THAT([&] { eval(body(floats({2, 5}))[1]); },
                throws(ErrorKind::value, "mul: ", here(line + 3)));
    EXPECT_THAT(values(function({floats({5}).to(f16)})[0]), ElementsAre(1));
    EXPECT_EQ(function({zeros({0}, f16)})[0].numel(), 0);
  });
}

TEST(CheckNan, TellsInlinedCallsApart) {
  with_variable("LT_CHECK_NAN", "1", [] {
    const Function root = compile([](const Tensor& x) { return sqrt(x); }, {{f32, {1}}});
    const auto body = [&](Tensor x) {
      for (int i = 0; i < 3; ++i) {
        const Scope scope("layer", i);
        x = root({x})[0];
      }
      return x;
    };
    EXPECT_THAT([&] { compile(body, {{f32, {1}}})({floats({-1})}); },
                throws(ErrorKind::value, "sqrt in layer 0"));
  });
}

TEST(CheckNan, TellsInputsAndWritesApartAndLetsOperatorsUseNanInside) {
  with_variable("LT_CHECK_NAN", "1", [] {
    const int line = __LINE__;
    const Tensor given = tensor(std::vector<float>{1, NAN});
    EXPECT_THAT([&] { eval(given + 1); },
                throws(ErrorKind::value, "holds a NaN already", here(line + 1)));
    EXPECT_EQ((given[0] * 2).item<float>(), 2);
    const Tensor x = floats({0, 1});
    x[0].div_(0);
    const int divided = __LINE__ - 1;
    EXPECT_THAT([&] { eval(x); }, throws(ErrorKind::value, "div_: ", here(divided)));
    EXPECT_THAT(values(logsumexp(floats({-INFINITY, -INFINITY}), 0)), ElementsAre(-INFINITY));
  });
}

}  // namespace
}  // namespace lt::test
