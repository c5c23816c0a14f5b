// The encoder of the embed example behind HTTP. A request passes through serving/http, service.cpp
// and batcher.cpp.

#include <functional>
#include <iostream>
#include <string>
#include <utility>

#include "common/model_folder.h"
#include "common/program.h"
#include "counters.h"
#include "http/server.h"
#include "openai.h"
#include "process.h"
#include "service.h"
#include "settings.h"

namespace {

int run(const serve::Settings& settings) {
  const serve::ServerProcess process;
  // Bind before loading the model, so that a port in use is reported without delay.
  serve::Listener listener(settings.host, static_cast<int>(settings.port));
  const std::string url = listener.url();
  serve::Counters counters;
  serve::Service service =
      common::with_download_hint("serve", [&] { return serve::Service(settings, counters); });
  const serve::Server server(
      std::move(listener),
      {.answer = std::bind_front(&serve::Service::answer, &service), .refuse = serve::error_reply},
      settings.http, counters.http);
  std::cout << "Serving " << service.model() << " at " << url << '\n' << std::flush;
  process.await_stop();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return common::run_program("serve", argc, argv, serve::parse_settings, serve::usage, run,
                             /*check_output=*/false);
}
