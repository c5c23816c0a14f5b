// `lt serve`, in a process of its own and through a socket.

#include <spawn.h>
#include <sys/wait.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <list>

#include "examples/serve_client.h"
#include "onnx/writer.h"

namespace lt::test_onnx {
namespace {

using Json = nlohmann::json;
using serve::Answer;
using serve::Client;
using testing::HasSubstr;

class Serve : public testing::Test {
 protected:
  void TearDown() override {
    if (process != 0) kill(process, SIGKILL);
    if (process != 0) waitpid(process, nullptr, 0);
  }

  /// Returns the first line that it prints.
  std::string start(const Bytes& graph, std::vector<std::string> words = {}) {
    words.insert(words.begin(),
                 {LT_COMMAND, "serve", folder.write("my model.onnx", model(graph)), "--port", "0"});
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addclose(&actions, ends[0]);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
    EXPECT_EQ(posix_spawn(&process, LT_COMMAND, &actions, nullptr, arguments.data(), environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    std::string line;
    for (char c = 0; read(ends[0], &c, 1) == 1 && c != '\n';) line += c;
    close(ends[0]);  // What it prints later must not end it.
    if (line.starts_with("Serving")) port = std::stoi(line.substr(line.rfind(':') + 1));
    return line;
  }

  /// y = table[at] and z = -x.
  void start_lookup(const std::vector<std::string>& options = {}) {
    start(input("at", {"n"}, kInt64) + input("x", {"n", 2}) + reals("table", {3}, {10, 20, 30}) +
              node("Gather", {"table", "at"}, {"y"}) + node("Neg", {"x"}, {"z"}) + output("y") +
              output("z"),
          options);
  }

  static std::string inference(const std::string& json, const std::string& binary = "") {
    const std::string header =
        "inference-header-CONTENT-length: " + std::to_string(json.size()) + "\r\n";
    return "POST /v2/models/my_model/infer HTTP/1.1\r\n" + (binary.empty() ? "" : header) +
           "Content-Length: " + std::to_string(json.size() + binary.size()) + "\r\n\r\n" + json +
           binary;
  }

  static Json lookup(int at) {
    return {{"inputs",
             {{{"name", "x"}, {"datatype", "FP32"}, {"shape", {1, 2}}, {"data", {at, 0.5}}},
              {{"name", "at"}, {"datatype", "INT64"}, {"shape", {1}}, {"data", {at}}}}}};
  }

  Answer ask(const std::string& request) const { return Client(port).ask(request); }
  Answer get(const std::string& path) const { return ask("GET " + path + " HTTP/1.1\r\n\r\n"); }

  test_files::ScratchFolder folder;
  pid_t process = 0;
  int port = 0;
};

TEST_F(Serve, DescribesItselfAndTheModel) {
  EXPECT_THAT(
      start(input("x", {"n", 2}) + node("Neg", {"x"}, {"y"}) + output("y"), {"--name", "m"}),
      testing::StartsWith("Serving m at http://127.0.0.1:"));
  for (const char* path : {"/v2", "/v2/health/live", "/v2/health/ready", "/v2/models/m/ready",
                           "/v2/models/m/versions/1/ready"})
    EXPECT_EQ(get(path).status, 200) << path;
  for (const char* path : {"/", "/v2/models/mm", "/v2/models/m/versions/2", "/v2/models/m/\xFF"})
    EXPECT_EQ(get(path).status, 404) << path;
  EXPECT_EQ(get("/v2/models/m/infer").status, 405);
  EXPECT_EQ(Json::parse(get("/v2/models/m").body)["outputs"],
            Json::parse(R"([{"name": "y", "datatype": "FP32", "shape": [-1, 2]}])"));
  EXPECT_THAT(get("/metrics").body, HasSubstr("serve_responses_total{status=\"404\"} 4\n"));
}

TEST_F(Serve, AnswersInJsonAndInBinary) {
  start_lookup();
  Json request = lookup(1);
  request["id"] = "\"7\"";
  request["inputs"][0]["data"] = Json::parse("[[0.1, 0]]");
  EXPECT_EQ(ask(inference(request.dump())).body,
            R"({"id":"\"7\"","model_name":"my_model","model_version":"1","outputs":[)"
            R"({"datatype":"FP32","name":"y","shape":[1],"data":[20]},)"
            R"({"datatype":"FP32","name":"z","shape":[1,2],"data":[-0.1,-0.0]}]})");

  request["inputs"][0].erase("data");
  request["inputs"][0]["parameters"] = {{"binary_data_size", 8}};
  request["outputs"] =
      Json::parse(R"([{"name": "z", "parameters": {"binary_data": true}}, {"name": "y"}])");
  const Answer answer = ask(inference(request.dump(), test_files::bytes_of<float>({3, INFINITY})));
  const std::size_t length = answer.body.size() - 8;
  EXPECT_THAT(answer.head,
              HasSubstr("Inference-Header-Content-Length: " + std::to_string(length) + "\r\n"));
  EXPECT_EQ(answer.body.substr(length), test_files::bytes_of<float>({-3, -INFINITY}));
  EXPECT_EQ(Json::parse(answer.body.substr(0, length))["outputs"][1]["data"][0], 20);
}

TEST_F(Serve, KeepsEveryBitOfAnIntegerAndTakesEmptyTensors) {
  start(input("x", {"n"}, kInt64) + node("Identity", {"x"}, {"y"}) + output("y"));
  for (const Json& data : {Json{INT64_MAX, 1, INT64_MIN + 1}, Json::array()}) {
    const Json request{
        {"inputs",
         {{{"data", data}, {"name", "x"}, {"datatype", "INT64"}, {"shape", {data.size()}}}}}};
    EXPECT_EQ(Json::parse(ask(inference(request.dump())).body)["outputs"][0]["data"].dump(),
              data.dump());
  }
}

TEST_F(Serve, NamesWhatIsWrongWithARequest) {
  start_lookup({"--max-body-bytes", "2000"});
  const auto expect = [&](const std::string& request, const std::string& words, int status = 400) {
    const Answer answer = ask(request);
    EXPECT_EQ(answer.status, status) << request;
    EXPECT_THAT(Json::parse(answer.body).value("error", ""), HasSubstr(words)) << request;
  };
  for (const auto& [place, value, words] : std::vector<std::array<std::string, 3>>{
           {"/inputs/0/name", R"("w")", "no input \"w\", but has at, x"},
           {"/inputs/0/name", R"("at")", "datatype INT64"},
           {"/inputs/0/shape", "[2, 1]", "shape [-1,2]"},
           {"/inputs/0/shape", "[-1, 2]", "shape [-1,2]"},
           {"/inputs/0/shape", "[2000000000, 2]", "has 2 elements"},
           {"/inputs/0/data", "[[1], [2]]", "nested as its shape"},
           {"/inputs/0/data", "[[1, 2], []]", "nested as its shape"},
           {"/inputs/0/data", "[1, null]", "only numbers"},
           {"/inputs/0/data", "[1, true]", "must have numbers"},
           {"/inputs/0/data", "[1, 1e39]", "cannot hold"},
           {"/inputs/0/data", "7", "a list"},
           {"/inputs/0/parameters", R"({"binary_data_size": 8})", "either"},
           {"/inputs/1/data", "[0.5]", "element 0 is 0.5"},
           {"/inputs/1/data", "[18446744073709551615]", "must have integers"},
           {"/inputs/1/data", "[3]", "an index must be"},
           {"/inputs/1", "[]", "an object"},
           {"/inputs", "[]", "at is missing"},
           {"/outputs", R"([{"name": "y", "parameters": {"classification": 3}}])",
            "classification"},
           {"/other", std::string(30, '[') + std::string(30, ']'), "levels"}}) {
    Json request = lookup(0);
    request[Json::json_pointer(place)] = Json::parse(value);
    expect(inference(request.dump()), words);
  }
  expect(inference(R"({"inputs": [], "inputs": []})"), "twice");
  expect(inference(R"({"inputs": [)"), "a JSON object");
  expect(inference(lookup(0).dump(), "extra"), "5 bytes that belong to no input");
  expect(inference(std::string(3000, ' ')), "more than 2000 bytes", 413);
  EXPECT_EQ(ask(inference(lookup(0).dump())).status, 200);
}

/// Each row gets the number of rows that it ran with, after enough work for others to queue.
Bytes counting_model() {
  return input("at", {"n"}, kInt64) + input("x", {"n", 2}) + list("square", {1500, 1500}) +
         list("zero", {0}) + reals("table", {3}, {0, 0, 0}) + node("ReduceSum", {"x"}, {"sum"}) +
         node("Expand", {"sum", "square"}, {"matrix"}) +
         node("MatMul", {"matrix", "matrix"}, {"product"}) +
         node("ReduceMin", {"product"}, {"least"}, integer("keepdims", 0)) +
         node("Sign", {"least"}, {"one"}) + node("Gather", {"table", "at"}, {"zeros"}) +
         node("Add", {"zeros", "one"}, {"ones"}) + node("ReduceSum", {"ones"}, {"rows"}) +
         node("Add", {"zeros", "rows"}, {"y"}) + node("Neg", {"x"}, {"z"}) + output("y") +
         output("z");
}

class Batches : public Serve {
 protected:
  /// Sends nine requests at once, of which one is bad, and SIGTERM. Returns the largest batch.
  int largest_batch() {
    std::list<Client> clients;
    for (int i = 0; i < 9; ++i)
      clients.emplace_back(port).send(inference(lookup(i == 8 ? 3 : i % 3).dump()));
    kill(process, SIGTERM);
    int largest = 0;
    for (int i = 0; i < 8; ++i, clients.pop_front()) {
      const Json outputs = Json::parse(clients.front().receive().body).at("outputs");
      EXPECT_EQ(outputs[1]["data"], (Json{-(i % 3), -0.5}));
      largest = std::max(largest, outputs[0]["data"][0].get<int>());
    }
    EXPECT_EQ(clients.front().receive().status, 400);
    clients.clear();
    int status = -1;
    waitpid(std::exchange(process, 0), &status, 0);
    EXPECT_EQ(status, 0);
    return largest;
  }
};

TEST_F(Batches, AreNotMadeUnasked) {
  start(counting_model());
  EXPECT_EQ(largest_batch(), 1);
}

TEST_F(Batches, GiveEachRequestItsOwnRows) {
  start(counting_model(), {"--max-batch", "3"});
  EXPECT_THAT(largest_batch(), testing::AnyOf(2, 3));
}

TEST_F(Batches, NeedOpenFirstSizes) {
  EXPECT_THAT(
      start(input("x", {1, 2}) + node("Neg", {"x"}, {"y"}) + output("y"), {"--max-batch", "3"}),
      HasSubstr("needs the batch as the first size"));
  TearDown();
  EXPECT_THAT(start(input("x", {"n", "k"}) + node("Transpose", {"x"}, {"y"}) + output("y"),
                    {"--max-batch", "3"}),
              HasSubstr("'y' has the shape [k, n]"));
}

TEST_F(Serve, BoundsWhatASmallRequestCanCost) {
  start(counting_model(), {"--max-work-bytes", "1000000"});
  const Answer answer = ask(inference(lookup(1).dump()));
  EXPECT_EQ(answer.status, 413);
  EXPECT_THAT(answer.body, HasSubstr("too much memory"));
}

TEST_F(Serve, StopsACallThatNeverEnds) {
  const Bytes turn = input("i", {}, kInt64) + input("go", {}, kBool) + input("old", {}) +
                     node("Neg", {"old"}, {"new"}) + output("go") + output("new");
  start(input("n", {}, kInt64) + reals("x", {}, {1}) +
            node("Loop", {"n", "", "x"}, {"y"}, body("body", turn)) + output("y"),
        {"--max-call-seconds", "1"});
  const auto loop = [&](std::int64_t turns) {
    const Json given{
        {"name", "n"}, {"datatype", "INT64"}, {"shape", Json::array()}, {"data", {turns}}};
    return ask(inference(Json{{"inputs", {given}}}.dump())).status;
  };
  EXPECT_EQ(loop(std::int64_t{1} << 50), 504);
  EXPECT_EQ(loop(3), 200);
}

TEST_F(Serve, CountsOnlyTheOutputsThatAreAskedFor) {
  start_lookup({"--max-result-bytes", "16"});
  Json request = lookup(0);
  EXPECT_EQ(ask(inference(request.dump())).status, 413);
  request["outputs"] = Json::parse(R"([{"name": "y"}])");
  for (int i = 0; i < 3; ++i) EXPECT_EQ(ask(inference(request.dump())).status, 200);
}

}  // namespace
}  // namespace lt::test_onnx
