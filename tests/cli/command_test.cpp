// The command `lt`, run as a user would.

#include <sys/wait.h>

#include <sstream>

#include "onnx/writer.h"
#include "support/tensors.h"

namespace lt::test_onnx {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;

class Command : public testing::Test {
 protected:
  Command() {
    folder.write("m.onnx", model(input("x", {"n"}) + node("Neg", {"x"}, {"y"}) + output("y")));
    save_npy(folder.path() / "x.npy", test::floats({1, -2}));
  }

  /// All that it prints. It runs in `folder`, and must end with `status`.
  std::string lt(const std::string& arguments, int status = 0) const {
    const std::string line =
        "cd '" + folder.path().string() + "' && '" LT_COMMAND "' " + arguments + " >log 2>&1";
    const int ended = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
    std::ostringstream log;
    log << std::ifstream(folder.path() / "log").rdbuf();
    EXPECT_EQ(WEXITSTATUS(ended), status) << log.str();
    return log.str();
  }

  /// A case with the input 1.
  void add_case(const std::string& op, float expected) const {
    std::filesystem::create_directories(folder.path() / "cases" / op / "test_data_set_0");
    const auto proto = [](float value) {
      return number(2, kFloat) + field(9, test_files::bytes_of<float>({value}));
    };
    const std::string stem = "cases/" + op;
    folder.write(stem + "/model.onnx",
                 model(input("x", {}) + node(op, {"x"}, {"y"}) + output("y")));
    folder.write(stem + "/test_data_set_0/input_0.pb", proto(1));
    folder.write(stem + "/test_data_set_0/output_0.pb", proto(expected));
  }

  test_files::ScratchFolder folder;
};

TEST_F(Command, InspectShowsInputsAndWhatIsUnsupported) {
  EXPECT_THAT(lt("inspect m.onnx"), AllOf(HasSubstr("x: f32[n]"), HasSubstr("1 Neg")));
  add_case("Invent", 0);
  EXPECT_THAT(lt("inspect cases/Invent/model.onnx", 1),
              HasSubstr(R"(the operator Invent, in "y")"));
}

TEST_F(Command, RunsAModelThatCannotBeCompiledAndDeclaresNoResults) {
  folder.write("lazy.onnx", model(input("x", {"n"}) + input("axes", {1}, kInt64) +
                                  node("ReduceSum", {"x", "axes"}, {"y"}) + output("y")));
  save_npy(folder.path() / "axes.npy", test::longs({0}));
  EXPECT_THAT(lt("run lazy.onnx x.npy axes.npy"),
              AllOf(testing::StartsWith("y: "), HasSubstr("-1")));
}

TEST_F(Command, RunReplacesWeightsByName) {
  folder.write("w.onnx", model(input("x", {2}) + reals("w", {2}, {2, 3}) +
                               node("Mul", {"x", "w"}, {"y"}) + output("y")));
  save(folder.path() / "w.safetensors", {{"w", test::floats({5, 7})}});
  lt("run w.onnx x.npy --weights w.safetensors -o out.npz");
  EXPECT_THAT(test::values(load(folder.path() / "out.npz").at("y")), testing::ElementsAre(5, -14));
  EXPECT_THAT(lt("run m.onnx x.npy --weights w.safetensors", 1),
              HasSubstr(R"(no weight called "w")"));
}

TEST_F(Command, RunTakesInputsInOrderOrByName) {
  save(folder.path() / "in.safetensors", {{"x", test::floats({1, -2})}});
  for (const std::string inputs : {"x.npy", "x=x.npy", "in.safetensors"}) {
    std::filesystem::remove(folder.path() / "y.npy");
    lt("run m.onnx " + inputs + " -o y.npy --threads 1 --precision relaxed --device cpu");
    EXPECT_THAT(test::values(load_npy(folder.path() / "y.npy")), testing::ElementsAre(-1, 2));
  }
  EXPECT_THAT(lt("run m.onnx", 1), HasSubstr("no file gives the input 'x'"));
  EXPECT_THAT(lt("run m.onnx z=x.npy", 1), HasSubstr("no input called 'z'"));
}

TEST_F(Command, RunsLazilyWhatChangesARank) {
  folder.write("m.onnx", model(input("x", {"n"}) + node("Squeeze", {"x"}, {"y"}) + output("y")));
  save_npy(folder.path() / "x.npy", ones({1}));
  lt("run m.onnx x.npy -o y.npy");
  EXPECT_EQ(load_npy(folder.path() / "y.npy").rank(), 0);
}

TEST_F(Command, BenchProfilesByNode) {
  EXPECT_THAT(lt("bench m.onnx --size n=7 --seconds 0 --profile"),
              AllOf(HasSubstr("x: f32[7]"), HasSubstr("Median of 1 calls"), HasSubstr("Neg")));
}

TEST_F(Command, CheckReadsFourBitInputsAndResults) {
  std::filesystem::create_directories(folder.path() / "cases/cast/test_data_set_0");
  folder.write("cases/cast/model.onnx",
               model(input("x", {3}, kInt4) + node("Cast", {"x"}, {"y"}, integer("to", kUint4)) +
                         output("y"),
                     21));
  const auto write = [&](const std::string& name, int type, const Bytes& bytes) {
    folder.write("cases/cast/test_data_set_0/" + name,
                 number(1, 3) + number(2, type) + field(9, bytes));
  };
  write("input_0.pb", kInt4, "\x8F\x07");
  write("output_0.pb", kUint4, "\x8F\x07");
  EXPECT_THAT(lt("check cases"), EndsWith("1 passed, 0 failed, 0 refused\n"));
  write("output_0.pb", kUint4, "\x9F\x07");
  EXPECT_THAT(lt("check cases", 1), HasSubstr("has 8 at element 1, not 9"));
}

TEST_F(Command, CheckFailsOnlyForAWrongResult) {
  add_case("Neg", -1);
  add_case("Invent", 0);
  add_case("RandomUniformLike", 2);
  EXPECT_THAT(lt("check cases"), EndsWith("1 passed, 0 failed, 2 refused\n"));
  add_case("Abs", 1.01F);
  EXPECT_THAT(lt("check cases", 1), EndsWith("1 passed, 1 failed, 2 refused\n"));
  EXPECT_THAT(lt("check cases --atol 0.1"), EndsWith("2 passed, 0 failed, 2 refused\n"));
}

}  // namespace
}  // namespace lt::test_onnx
