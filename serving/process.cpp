#include "process.h"

#include <lt/runtime.h>
#include <malloc.h>
#include <pthread.h>

#include <cstdint>
#include <iostream>

namespace serve {
namespace {

void bound_freed_memory() {
  // Batches come in all sizes, so their freed buffers would fill a memory pool of any size.
  lt::set_pool_limit(std::int64_t{64} << 20);
#ifdef __GLIBC__
  // By default glibc makes up to eight malloc arenas per core, and each retains its peak size.
  mallopt(M_ARENA_MAX, 2);
  // Unless it is set, glibc raises the mmap threshold when a large block is freed. Tensors and
  // request bodies then share the heap with small blocks, and fragmentation grows for minutes.
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
}

}  // namespace

ServerProcess::ServerProcess() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGINT);
  sigaddset(&signals_, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  signal(SIGPIPE, SIG_IGN);  // Whoever has read the address may have closed the output.
  bound_freed_memory();
}

void ServerProcess::await_stop() const {
  int received = 0;
  sigwait(&signals_, &received);
  pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
  std::cerr << "serve: finishing the requests in progress; another signal ends it at once\n";
}

}  // namespace serve
