// The encoder of the embed example behind HTTP. A request passes through http/, service.cpp
// and batcher.cpp.

#include <lt/runtime.h>
#include <malloc.h>
#include <pthread.h>

#include <csignal>
#include <cstdint>
#include <functional>
#include <iostream>
#include <string>
#include <utility>

#include "common/model_folder.h"
#include "common/program.h"
#include "counters.h"
#include "http/server.h"
#include "openai.h"
#include "service.h"
#include "settings.h"

namespace {

void bound_freed_memory() {
  // Enough for the temporaries of a full batch. Batches come in all sizes, and would fill any pool.
  lt::set_pool_limit(std::int64_t{64} << 20);
#ifdef __GLIBC__
  // Otherwise each of up to eight arenas per core keeps the most that its threads ever used.
  mallopt(M_ARENA_MAX, 2);
  // Left alone, this rises at the first large free. Tensors and bodies then share the heap with
  // small blocks, and the holes between those creep up for minutes.
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
}

/// Threads inherit the mask, so this must come before the first of them.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

/// Leaves the next signal to end the process at once.
void await_signal(const sigset_t& signals) {
  int received = 0;
  sigwait(&signals, &received);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

int run(const serve::Settings& settings) {
  bound_freed_memory();
  const sigset_t signals = block_stop_signals();
  // First, so that a port that is taken is reported without a wait for the model.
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
  await_signal(signals);
  std::cerr << "serve: finishing the requests in progress; another signal ends it at once\n";
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return common::run_program("serve", argc, argv, serve::parse_settings, serve::usage, run,
                             /*check_output=*/false);
}
