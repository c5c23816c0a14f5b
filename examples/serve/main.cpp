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
  // 64 MiB holds the temporaries of a full batch. Batches come in all sizes, so their freed buffers
  // would fill a memory pool of any size.
  lt::set_pool_limit(std::int64_t{64} << 20);
#ifdef __GLIBC__
  // By default glibc makes up to eight malloc arenas per core, and each retains its peak size.
  mallopt(M_ARENA_MAX, 2);
  // Unless it is set, glibc raises the mmap threshold when a large block is freed. Tensors and
  // request bodies then share the heap with small blocks, and fragmentation grows for minutes.
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
}

/// Threads inherit the signal mask, so call this before any thread starts.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

/// Waits for one of `signals`, then unblocks them, so that a second one ends the process at once.
void await_signal(const sigset_t& signals) {
  int received = 0;
  sigwait(&signals, &received);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

int run(const serve::Settings& settings) {
  bound_freed_memory();
  const sigset_t signals = block_stop_signals();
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
  await_signal(signals);
  std::cerr << "serve: finishing the requests in progress; another signal ends it at once\n";
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return common::run_program("serve", argc, argv, serve::parse_settings, serve::usage, run,
                             /*check_output=*/false);
}
