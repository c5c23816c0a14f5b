#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "encoder.h"
#include "http/server.h"
#include "openai.h"
#include "serve_client.h"
#include "service.h"
#include "settings.h"
#include "tiny_model.h"

namespace serve {
namespace {

using namespace std::string_literals;
using Json = nlohmann::json;
using ::testing::Contains;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

std::string repeated(const std::string& text, std::size_t count) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i) all += text;
  return all;
}

std::string asking(const Json& input) { return Json{{"input", input}}.dump(); }

std::vector<float> row(const std::string& body, std::size_t index = 0) {
  return Json::parse(body).at("data").at(index).at("embedding");
}

Settings tiny_settings(const lt::test_files::ScratchFolder& folder) {
  embed::write_tiny_model(folder);
  return {.model = folder.path() / "", .limits = {.inputs = 4, .text_bytes = 2000}};
}

class Api : public ::testing::Test {
 protected:
  Reply ask(const std::string& body) { return service.answer({"POST", "/v1/embeddings", body}); }

  std::vector<float> alone(const std::string& text) const {
    return encoder.encode({text}).at(0).values;
  }

  void expect_error(const std::string& body, const std::string& message, int status = 400) {
    SCOPED_TRACE(body.substr(0, 100));
    const Reply reply = ask(body);
    ASSERT_EQ(reply.status, status);
    const Json error = Json::parse(reply.body).at("error");
    EXPECT_THAT(error.at("message").get<std::string>(), HasSubstr(message));
    EXPECT_EQ(error.at("type"), "invalid_request_error");
    EXPECT_TRUE(error.contains("param") && error.at("code").is_string());
  }

  lt::test_files::ScratchFolder folder;
  Settings settings = tiny_settings(folder);
  embed::Encoder encoder{folder.path()};
  Counters counters;
  Service service{settings, counters};
};

TEST_F(Api, EmbedsAStringOrAList) {
  EXPECT_EQ(row(ask(asking("a b")).body), alone("a b"));

  const std::vector<std::string> texts{repeated("c ", encoder.max_tokens() - 2), "", "b"};
  const std::string body = ask(asking(texts)).body;
  const Json answer = Json::parse(body);
  EXPECT_EQ(answer.at("object"), "list");
  EXPECT_EQ(answer.at("model"), folder.path().filename().string());
  const std::size_t tokens = encoder.max_tokens() + 2 + 3;
  EXPECT_EQ(answer.at("usage"), (Json{{"prompt_tokens", tokens}, {"total_tokens", tokens}}));
  ASSERT_EQ(answer.at("data").size(), texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) {
    EXPECT_EQ(answer["data"][i].at("index"), i);
    EXPECT_THAT(row(body, i), Pointwise(FloatNear(1e-5F), alone(texts[i])));
  }
}

TEST_F(Api, TakesWhatClientsAdd) {
  for (const std::string& body :
       {"\xEF\xBB\xBF{\r\n\"input\": \"a\"\r\n}\r\n"s,
        R"({"input": "a", "model": null, "encoding_format": null, "dimensions": null})"s,
        R"({"input": ["a"], "encoding_format": "float", "dimensions": 8, "user": {"input": [1]}})"s,
        R"({"input": "a", "model": "owner/)" + service.model() + "\"}"}) {
    EXPECT_EQ(row(ask(body).body), alone("a")) << body;
  }
}

TEST_F(Api, SaysWhatIsWrongWithARequest) {
  expect_error("", "must be a JSON object");
  expect_error(R"(["a"])", "must be a JSON object");
  expect_error(R"({"input": "a")", "line 1, column 14");
  expect_error("{\"input\": \"caf\xE9\"}", "UTF-8");
  expect_error(R"({"input": "\ud800"})", "surrogate");
  expect_error("\xFF\xFE{\0}\0"s, "UTF-16");
  expect_error(R"({"input": "a", "user": 1e999})", "overflow");
  expect_error("{}", "input is missing");
  expect_error(R"({"input": []})", "empty list");
  for (const char* input : {"1", "{}", "[1]", "[[1]]", R"(["a", null])", R"({"a": "b"})"})
    expect_error(R"({"input": )"s + input + "}", "a string or a list of strings");
  expect_error(R"({"input": "a", "encoding_format": "hex"})", "encoding_format must be");
  expect_error(R"({"input": "a", "dimensions": 4})", "dimensions must be 8");
  expect_error(R"({"input": "a", "dimensions": "8"})", "dimensions must be");
  expect_error(R"({"input": "a", "model": 1})", "model must be");
  expect_error(R"({"input": "a", "model": "other"})", service.model(), 404);
}

TEST_F(Api, HoldsARequestToItsLimits) {
  EXPECT_EQ(ask(asking(std::vector(4, std::string(2000, 'a')))).status, 200);
  expect_error(asking(std::vector(5, "a"s)), "more than 4 texts");
  expect_error(asking(std::string(2001, 'a')), "input[0] has 2001 bytes");
  expect_error(asking(std::vector{"a"s, repeated("a ", encoder.max_tokens() - 1)}),
               "input[1] has " + std::to_string(encoder.max_tokens() + 1) + " tokens");
  expect_error(repeated("[", 100'000), "8 levels");
  expect_error(R"({"user": [)" + repeated("{},", 1000), "256 values");
  EXPECT_LT(ask(R"({"input": ")" + repeated("é", 10'000)).body.size(), 1000);
}

TEST_F(Api, CutsALongTextOnRequest) {
  settings.truncate = true;
  const std::string text = repeated("a b ", 300);
  const Reply reply = Service(settings, counters).answer({"POST", "/v1/embeddings", asking(text)});
  EXPECT_EQ(row(reply.body), alone(text));
  EXPECT_EQ(Json::parse(reply.body)["usage"]["total_tokens"], encoder.max_tokens());
}

TEST_F(Api, HasOtherEndpoints) {
  ask(asking("a b"));
  const std::string metrics = service.answer({"GET", "/metrics", ""}).body;
  EXPECT_THAT(metrics, HasSubstr("\nlt_compiles_total "));
  EXPECT_THAT(metrics, HasSubstr("\nserve_tokens_total 4\n"));
  EXPECT_EQ(service.answer({"GET", "/health", ""}).status, 200);
  EXPECT_EQ(Json::parse(service.answer({"GET", "/v1/models", ""}).body)["data"][0]["id"],
            service.model());
  EXPECT_EQ(service.answer({"GET", "/\xFF", ""}).status, 404);
  EXPECT_EQ(service.answer({"POST", "/health", ""}).status, 405);
  EXPECT_THAT(service.answer({"GET", "/v1/embeddings", ""}).headers,
              Contains(Pair("Allow", "POST")));
}

TEST_F(Api, GivesConcurrentClientsTheirOwnAnswers) {
  Listener listener("127.0.0.1", 0);
  const int port = listener.port();
  const Server server(std::move(listener),
                      {std::bind_front(&Service::answer, &service), error_reply}, settings.http,
                      counters.http);
  const auto converse = [&](std::size_t number) {
    Client client(port);
    for (std::size_t round = 0; round < 10; ++round) {
      const std::string text = repeated("a ", number) + repeated("b c ", round);
      EXPECT_THAT(row(client.ask(post(asking(text))).body),
                  Pointwise(FloatNear(1e-5F), alone(text)));
      EXPECT_EQ(client.ask(post("{")).status, 400);
    }
  };
  std::vector<std::jthread> clients(16);
  for (std::size_t i = 0; i < clients.size(); ++i) clients[i] = std::jthread(converse, i);
}

TEST(Replies, PackFloatsAsBase64) {
  const Rows rows{{1}, {1, -2}, {1, -2, 0.1F}};
  const Json data = Json::parse(embeddings_reply(rows, Encoding::base64, "m", 0).body).at("data");
  EXPECT_EQ(data[0]["embedding"], "AACAPw==");
  EXPECT_EQ(data[1]["embedding"], "AACAPwAAAMA=");
  EXPECT_EQ(data[2]["embedding"], "AACAPwAAAMDNzMw9");
  EXPECT_EQ(parse_request(R"({"input": "", "encoding_format": "base64"})", {}).encoding,
            Encoding::base64);
}

TEST(Replies, NeverHoldANan) {
  EXPECT_THROW(embeddings_reply(Rows{{NAN}}, Encoding::numbers, "m", 0), std::runtime_error);
}

TEST(Replies, SayWhenToTryAgain) {
  EXPECT_THAT(error_reply({429, "queue_full", ""}).headers, Contains(Pair("Retry-After", "1")));
}

Settings parse(const std::vector<std::string>& arguments) { return parse_settings(arguments); }

TEST(CommandLine, DefaultsToLoopbackAndTakesBothSpellings) {
  EXPECT_EQ(parse({}).host, "127.0.0.1");
  const Settings settings =
      parse({"--port", "0", "--max-inputs=7", "--timeout=9", "--truncate", "--model=a=b"});
  EXPECT_EQ(settings.port, 0);
  EXPECT_EQ(settings.limits.inputs, 7);
  EXPECT_EQ(settings.http.timeout_seconds, 9);
  EXPECT_TRUE(settings.truncate);
  EXPECT_EQ(settings.model, "a=b");
}

TEST(CommandLine, RefusesMistakes) {
  for (const char* argument :
       {"--port", "--port=65536", "--port=-1", "--max-inputs=0", "--max-body-bytes=1M", "--prot",
        "--host=", "--truncate=0", "8080"}) {
    const std::string text = argument;
    EXPECT_THAT([&] { parse({text}); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(text.substr(0, text.find('=')))));
  }
}

}  // namespace
}  // namespace serve
