#include <gmock/gmock.h>

#include <cstddef>
#include <latch>
#include <list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "http/server.h"
#include "openai.h"
#include "serve_client.h"
#include "serve_framing.h"

namespace serve {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// 1,000 times "a", as gzip compresses it.
std::string thousand_zipped() {
  return "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x4b\x4c\x1c\x05\xa3\x60"
         "\x14\x0c\x77\x00\x00\x03\xda\x38\x9a\xe8\x03\x00\x00"s;
}

std::string post_zipped(const std::string& body) {
  return post(body, "Content-Encoding: gzip\r\n");
}

std::string repeated(const std::string& text, std::size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

/// The server answers with the body that it got. It holds back its answer to "wait".
class Http : public ::testing::Test {
 protected:
  void start(const HttpLimits& limits = {}) {
    server.reset();
    Listener listener("127.0.0.1", 0);
    port = listener.port();
    const auto echo = [this](const Request& request) {
      const std::string& body = request.body;
      if (body == "throw") throw std::runtime_error("thrown");
      if (body == "wait") {
        entered.count_down();
        released.wait();
      }
      return Reply{.body = body, .headers = {{"Path", request.path}}};
    };
    server.emplace(std::move(listener), Handlers{echo, error_reply}, limits, counters);
  }

  /// Nothing that follows `request` may be answered. Returns the body of its own answer.
  std::string expect_last(const std::string& request, int status) const {
    SCOPED_TRACE(request.substr(0, 100));
    Client client(port);
    const Answer answer = client.ask(request + post("next"));
    EXPECT_EQ(answer.status, status);
    EXPECT_THAT(answer.head, HasSubstr("Connection: close"));
    EXPECT_TRUE(client.has_ended());
    return answer.body;
  }

  void expect_refusal(const std::string& request, int status) const {
    EXPECT_THAT(expect_last(request, status), HasSubstr(R"({"error":{)"));
  }

  std::latch entered{1};
  std::latch released{1};
  HttpCounters counters;
  int port = 0;
  std::optional<Server> server;
};

TEST_F(Http, KeepsManyConnectionsAliveAtOnce) {
  start();
  std::list<Client> clients;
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
  EXPECT_EQ(client.ask(in_chunks("1\r\nc\r\n0\r\n\r\n") + post("d")).body, "c");
  EXPECT_EQ(client.receive().body, "d");
}

TEST_F(Http, RoutesWithoutTheQuery) {
  start();
  EXPECT_THAT(Client(port).ask("GET /a/b?c=/d HTTP/1.1\r\n\r\n").head, HasSubstr("Path: /a/b\r\n"));
}

TEST_F(Http, EndsAConnectionWhenTheClientMeansItTo) {
  start();
  expect_last(post("a", "Connection: TE, Close\r\n"), 200);
  expect_last("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n", 200);
}

TEST_F(Http, SendsNoBodyForHead) {
  start();
  Client client(port);
  client.send("HEAD" + post("a").substr(4));
  EXPECT_THAT(client.receive(/*has_body=*/false).head, HasSubstr("Content-Length: 1\r\n"));
  EXPECT_TRUE(client.has_ended());
  Client refused(port);
  refused.send("HEAD / HTTP/1.1\r\nA : b\r\n\r\n");
  EXPECT_EQ(refused.receive(/*has_body=*/false).status, 400);
  EXPECT_TRUE(refused.has_ended());
}

TEST_F(Http, AsksForABodyOnlyWhenTheClientWaitsToBeAsked) {
  start();
  const std::string head = head_with("Expect: 100-Continue\r\nContent-Length: 1\r\n");
  Client client(port);
  EXPECT_EQ(client.ask(head).status, 100);
  EXPECT_EQ(client.ask("a").body, "a");
  EXPECT_EQ(client.ask(head + "b").body, "b");
  EXPECT_EQ(client.ask(post("", "Expect: 100-continue\r\n")).status, 200);
  // HTTP/1.0 has no such answer.
  client.send("POST / HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n");
  client.stop_sending();
  EXPECT_EQ(client.receive().status, 400);
}

TEST_F(Http, IgnoresChunkExtensionsAndTrailers) {
  start();
  EXPECT_EQ(Client(port).ask(in_chunks("1;b=c\r\na\r\n0\r\nContent-Encoding: gzip\r\n\r\n")).body,
            "a");
}

TEST_F(Http, LimitsChunkExtensionsAndTrailers) {
  start({.body_bytes = 1000});
  expect_refusal(in_chunks("1;" + std::string(100'000, 'a')), 413);
  expect_refusal(in_chunks(repeated("1;" + std::string(1000, 'a') + "\r\na\r\n", 100)), 413);
  expect_refusal(in_chunks("0\r\n" + repeated("A: b\r\n", 3000) + "\r\n"), 413);
}

TEST_F(Http, DecompressesAllOfABodyOrNone) {
  start();
  const std::string zipped = thousand_zipped();
  EXPECT_EQ(Client(port).ask(post_zipped(repeated(zipped, 20))).body, std::string(20'000, 'a'));
  for (const std::string& body : {"not gzip"s, zipped.substr(0, zipped.size() - 1), zipped + "a"})
    expect_refusal(post_zipped(body), 400);
  expect_refusal(post("a", "Content-Encoding: br\r\n"), 415);
  expect_refusal(post(zipped, repeated("Content-Encoding: gzip\r\n", 2)), 415);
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
  const std::string zipped = post_zipped(thousand_zipped());
  const std::string body(1000, 'a');
  const std::string chunks = in_chunks("3e7\r\n" + body.substr(1) + "\r\n1\r\na\r\n0\r\n\r\n");
  start({.body_bytes = 1000});
  for (const std::string& request : {post(body), chunks, zipped})
    EXPECT_EQ(Client(port).ask(request).body, body);
  start({.body_bytes = 999});
  for (const std::string& request : {post(body), chunks, zipped}) expect_refusal(request, 413);
  expect_refusal(post(body, "Expect: 100-continue\r\n"), 413);
  expect_refusal(post(std::string(1 << 20, 'a')), 413);
  expect_refusal("POST / HTTP/1.1\r\nContent-Length: 99999999999999999999999\r\n\r\n", 413);
  expect_refusal(in_chunks(std::string(100'000, '0')), 413);
}

TEST_F(Http, LimitsTheHead) {
  start();
  expect_refusal(post("", repeated("A: b\r\n", 10'000)), 431);
  expect_refusal(std::string(100'000, 'a'), 431);
  expect_refusal("GET /" + std::string(9000, 'a') + " HTTP/1.1\r\n\r\n", 414);
}

TEST_F(Http, RefusesWhatCouldBeFramedInTwoWays) {
  start();
  for (const std::string& request : ambiguous_requests()) expect_refusal(request, 400);
  EXPECT_EQ(counters.responses[200], 0);
}

TEST_F(Http, DoesNotTakeABodyForARequest) {
  start();
  const std::string inner = post("inner");
  const std::string length = std::to_string(inner.size());
  expect_refusal(head_with("Content-Length : " + length + "\r\n") + inner, 400);
  expect_refusal(post(inner, "Content-Encoding: br\r\n"), 415);
  EXPECT_EQ(expect_last("GET" + post(inner).substr(4), 200), inner);
  Client client(port);
  EXPECT_EQ(client.ask("DELETE" + post(inner).substr(4)).body, inner);
  EXPECT_EQ(client.ask(post("next")).body, "next");
}

TEST_F(Http, AnswersAClientThatHasStoppedSending) {
  start();
  Client client(port);
  client.send(post("a") + post("cut off").substr(0, 50));
  client.stop_sending();
  EXPECT_EQ(client.receive().body, "a");
  EXPECT_EQ(client.receive().status, 400);
}

TEST_F(Http, OutlivesAClientThatLeavesAndAHandlerThatThrows) {
  start();
  Client(port).send(post("wait"));
  entered.wait();
  released.count_down();
  expect_refusal(post("throw"), 500);
  EXPECT_EQ(Client(port).ask(post("a")).body, "a");
  server.reset();
  EXPECT_EQ(counters.connections, 0);
}

TEST_F(Http, GivesUpOnAClientThatStalls) {
  start({.timeout_seconds = 1});
  Client waiting(port);
  waiting.send(post("wait"));
  entered.wait();
  Client idle(port);
  Client in_head(port);
  in_head.send("POST / HT");
  Client in_body(port);
  in_body.send("POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\na");
  EXPECT_EQ(idle.receive().status, 0);
  EXPECT_EQ(in_head.receive().status, 408);
  EXPECT_EQ(in_body.receive().status, 408);
  // The server's own time does not count.
  released.count_down();
  EXPECT_EQ(waiting.receive().body, "wait");
}

TEST_F(Http, GivesUpOnAClientThatDoesNotRead) {
  // The answer is more than the sockets' buffers hold, so the server can stop only by giving up.
  const std::string body(std::size_t{32} << 20, 'a');
  start({.body_bytes = body.size(), .timeout_seconds = 1});
  const Client client(port);
  client.send(post(body));
  server.reset();
  EXPECT_EQ(counters.connections, 0);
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
  waiting.send(post("wait") + post("pipelined"));
  entered.wait();

  stopper = std::jthread([&] { server.reset(); });
  EXPECT_EQ(idle.receive().status, 0);
  released.count_down();
  EXPECT_EQ(waiting.receive().body, "wait");
  const Answer answer = waiting.ask(post("after the stop"));
  EXPECT_EQ(answer.body, "pipelined");
  EXPECT_THAT(answer.head, HasSubstr("Connection: close"));
  EXPECT_EQ(sending.ask("late").body, "late");
}

TEST(Listening, SaysThatAPortIsTaken) {
  const Listener first("127.0.0.1", 0);
  const std::string address = "127.0.0.1:" + std::to_string(first.port());
  EXPECT_EQ(first.url(), "http://" + address);
  EXPECT_THAT([&] { return Listener("127.0.0.1", first.port()); },
              ThrowsMessage<std::runtime_error>(HasSubstr(address + ": the port is taken")));
}

}  // namespace
}  // namespace serve
