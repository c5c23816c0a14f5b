#include <gmock/gmock.h>

#include <cstddef>
#include <latch>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "listener.h"
#include "serve_client.h"
#include "server.h"

namespace serve {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr const char* chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";

/// The server answers with the body that it got. It holds back its answer to "wait".
class Http : public ::testing::Test {
 protected:
  void start(const Limits& limits = {}) {
    server.reset();
    Listener listener = listen_on("127.0.0.1", 0);
    port = listener.port;
    const auto echo = [this](std::string_view, std::string_view, std::string_view body) {
      if (body == "wait") {
        entered.count_down();
        released.wait();
      }
      return Reply{.body = std::string(body)};
    };
    server.emplace(std::move(listener.socket), echo, limits, counters);
  }

  /// What follows a request that was not read to its end must not be taken for another.
  void expect_refusal(const std::string& request, int status) const {
    SCOPED_TRACE(request.substr(0, 100));
    Client client(port);
    const Answer answer = client.ask(request + post("next"));
    EXPECT_EQ(answer.status, status);
    EXPECT_THAT(answer.head, HasSubstr("Connection: close"));
    EXPECT_THAT(answer.body, HasSubstr(R"({"error":{)"));
    EXPECT_EQ(client.receive().status, 0);
  }

  std::latch entered{1};
  std::latch released{1};
  Counters counters;
  int port = 0;
  std::optional<Server> server;
};

TEST_F(Http, KeepsManyConnectionsAliveAtOnce) {
  start();
  std::vector<Client> clients;
  clients.reserve(64);
  for (int i = 0; i < 64; ++i) clients.emplace_back(port);
  for (int round = 0; round < 8; ++round) {
    for (Client& client : clients) ASSERT_EQ(client.ask(post("a")).body, "a");
  }
  EXPECT_EQ(counters.connections, 64);
  EXPECT_EQ(counters.responses[200], 8 * 64);
}

TEST_F(Http, AnswersPipelinedRequestsInOrder) {
  start();
  Client client(port);
  EXPECT_EQ(client.ask(post("a") + "POST / HTTP/1.1\r\n\r\n" + post("b")).body, "a");
  EXPECT_EQ(client.receive().status, 200);
  EXPECT_EQ(client.receive().body, "b");
}

TEST_F(Http, TakesABodyWhateverItsLabelAndSendsAllOfItPlain) {
  start();
  const std::string body(10'000, 'a');
  for (const char* header : {"Content-Type: application/x-www-form-urlencoded\r\n",
                             "Content-Type: multipart/form-data; boundary=x\r\n",
                             "Accept-Encoding: gzip, br\r\n", "Range: bytes=0-1\r\n"}) {
    EXPECT_EQ(Client(port).ask(post(body, header)).body, body) << header;
  }
}

TEST_F(Http, LimitsABodyHoweverItIsSent) {
  // 1,000 times "a".
  const std::string zipped = post(
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x4b\x4c\x1c\x05\xa3\x60"
      "\x14\x0c\x77\x00\x00\x03\xda\x38\x9a\xe8\x03\x00\x00"s,
      "Content-Encoding: gzip\r\n");
  const std::string body(1000, 'a');
  const std::string chunks = chunked + "3e7\r\n"s + body.substr(1) + "\r\n1\r\na\r\n0\r\n\r\n";
  start({.body_bytes = 1000});
  for (const std::string& request : {post(body), chunks, zipped})
    EXPECT_EQ(Client(port).ask(request).body, body);
  start({.body_bytes = 999});
  for (const std::string& request : {post(body), chunks, zipped}) expect_refusal(request, 413);
  expect_refusal(post(body, "Expect: 100-continue\r\n"), 413);
  expect_refusal(post(std::string(1 << 20, 'a')), 413);
  expect_refusal("POST / HTTP/1.1\r\nContent-Length: 99999999999999999999999\r\n\r\n", 413);
  expect_refusal(chunked + std::string(100'000, '0'), 413);
}

TEST_F(Http, LimitsTheHead) {
  start();
  std::string headers;
  for (int i = 0; i < 10'000; ++i) headers += "A: b\r\n";
  expect_refusal(post("", headers), 431);
  expect_refusal(std::string(100'000, 'a'), 431);
  expect_refusal("GET /" + std::string(9000, 'a') + " HTTP/1.1\r\n\r\n", 414);
}

TEST_F(Http, RefusesWhatItCannotFrame) {
  start();
  expect_refusal("\x16\x03\x01 hello\r\n\r\n", 400);
  expect_refusal("POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400);
  expect_refusal(post("a", "Content-Length: 2\r\n"), 400);
  expect_refusal(post("0\r\n\r\n", "Transfer-Encoding: chunked\r\n"), 400);
  expect_refusal(chunked + "zz\r\n"s, 400);
  expect_refusal(post("not gzip", "Content-Encoding: gzip\r\n"), 400);
  expect_refusal(post("a", "Content-Encoding: br\r\n"), 415);
}

TEST_F(Http, DoesNotTakeAnUnreadBodyForARequest) {
  start();
  Client client(port);
  EXPECT_EQ(client.ask("GET" + post(post("inner")).substr(4)).status, 200);
  EXPECT_EQ(client.receive().status, 0);
}

TEST_F(Http, GivesUpOnAClientThatStalls) {
  start({.timeout_seconds = 1});
  Client idle(port);
  Client in_head(port);
  in_head.send("POST / HT");
  Client in_body(port);
  in_body.send("POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\na");
  EXPECT_EQ(idle.receive().status, 0);
  EXPECT_EQ(in_head.receive().status, 408);
  EXPECT_EQ(in_body.receive().status, 408);
}

TEST_F(Http, RefusesAConnectionTooManyUntilOneEnds) {
  start({.connections = 1});
  {
    Client first(port);
    ASSERT_EQ(first.ask(post("a")).status, 200);
    const Answer answer = Client(port).ask(post("b"));
    EXPECT_EQ(answer.status, 503);
    EXPECT_THAT(answer.head, HasSubstr("Retry-After: 1\r\n"));
  }
  int status = 503;
  while (status == 503) status = Client(port).ask(post("c")).status;
  EXPECT_EQ(status, 200);
}

TEST_F(Http, FinishesWhatItHasAcceptedWhenItStops) {
  start({.timeout_seconds = 3600});
  std::jthread stopper;
  Client idle(port);
  Client sending(port);
  const std::string request = post("late", "Expect: 100-continue\r\n");
  ASSERT_EQ(sending.ask(request.substr(0, request.size() - 4)).status, 100);
  Client waiting(port);
  waiting.send(post("wait"));
  entered.wait();

  stopper = std::jthread([&] { server.reset(); });
  EXPECT_EQ(idle.receive().status, 0);
  released.count_down();
  const Answer answer = waiting.receive();
  EXPECT_EQ(answer.body, "wait");
  EXPECT_THAT(answer.head, HasSubstr("Connection: close"));
  EXPECT_EQ(sending.ask("late").body, "late");
}

TEST(Listening, SaysThatAPortIsTaken) {
  const Listener first = listen_on("127.0.0.1", 0);
  const std::string address = "127.0.0.1:" + std::to_string(first.port);
  EXPECT_EQ(first.url, "http://" + address);
  EXPECT_THAT([&] { listen_on("127.0.0.1", first.port); },
              ThrowsMessage<std::runtime_error>(HasSubstr(address + ": the port is taken")));
}

}  // namespace
}  // namespace serve
