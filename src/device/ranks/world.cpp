#include "device/ranks/world.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <memory>
#include <thread>

#include "base/environment.h"
#include "device/plugin/search_path.h"

namespace lt::ranks {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds kUsualTimeout = 30min;
/// How long a process that ends with an error waits to tell the others. After that, mpirun ends
/// them.
constexpr std::chrono::seconds kFailedExitTimeout = 10s;
/// A longer wait is for a slow rank or link, and leaves the core to others.
constexpr auto kBusyWait = 5ms;
constexpr auto kNap = 50us;

constinit std::atomic<World*> opened{nullptr};

/// Where this thread is in a call that has collectives.
enum class Stage : std::uint8_t {
  outside,
  running,   ///< The other ranks expect another announcement.
  finished,  ///< They have gone on.
  informed,  ///< They know that it has failed, or cannot be reached.
};
constinit thread_local Stage stage = Stage::outside;
constinit thread_local Caller running_caller = Caller::lazy_code;

void note_informed() {
  if (stage != Stage::outside) stage = Stage::informed;
}

void tell_others(const Error& error) {
  if (stage == Stage::informed) return;
  World& world = *opened;
  const std::scoped_lock lock(world.mutex());
  if (stage == Stage::finished) return world.defer(error);
  try {
    world.agree(Announcement::of_failure(error));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the caller gets its own error.
  }
}

/// The number of ranks, by the variables of mpirun and Slurm. 0 if there may be any number.
int launched_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const std::optional<int> size = environment_number(name, 1, INT_MAX)) return *size;
  }
  return environment_text("PMIX_RANK").empty() ? 1 : 0;
}

Transport& load_transport(Farewell farewell) {
  std::string tried;
  for (const std::filesystem::path& folder : device::search_path()) {
    const std::filesystem::path file = folder / "lt-mpi.so";
    tried += (tried.empty() ? "" : ", ") + folder.string();
    if (access(file.c_str(), F_OK) != 0) continue;
    void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = library != nullptr ? dlsym(library, "lt_open_transport") : nullptr;
    if (entry == nullptr)
      throw Error(ErrorKind::device, "cannot load " + file.string() + ": " + dlerror());
    try {
      return *reinterpret_cast<decltype(&lt_open_transport)>(entry)(kTransportVersion, farewell);
    } catch (const std::runtime_error& error) {
      throw Error(ErrorKind::device, std::string("cannot start MPI: ") + error.what());
    }
  }
  throw Error(ErrorKind::device,
              "this process is one of several ranks, but the MPI plug-in is not installed: "
              "looked for lt-mpi.so in " +
                  tried);
}

}  // namespace

World::World(Transport& transport, std::chrono::seconds timeout)
    : transport_(&transport),
      timeout_(timeout),
      process_(getpid()),
      all_(transport.size),
      counts_(transport.size, sizeof own_) {
  for (int rank = 0; rank < transport.size; ++rank) offsets_.push_back(rank * counts_[0]);
}

World* World::open() {
  static World* const world = []() -> World* {
    const int launched = launched_ranks();
    if (launched == 1) return nullptr;
    const std::chrono::seconds timeout(
        environment_number("LT_COLLECTIVE_TIMEOUT", 1, INT_MAX).value_or(kUsualTimeout.count()));
    return opened = new World(load_transport(leave), timeout);
  }();
  if (world != nullptr && world->transport_->size < launched_ranks()) {
    throw Error(ErrorKind::device, "the launcher has started " + std::to_string(launched_ranks()) +
                                       " ranks, but MPI sees " +
                                       std::to_string(world->transport_->size) +
                                       ": use the mpirun of the Open MPI that lt was built with");
  }
  return world;
}

int World::core_sharers() {
  const World* world = opened;
  return world != nullptr ? world->transport_->core_sharers : 1;
}

void World::close(const Error& reason) {
  note_informed();
  closed_ = reason;
  throw Error(reason);
}

void World::use_transport(FunctionRef<void(Transport&)> action) {
  if (closed_) close(Error(*closed_));
  try {
    action(*transport_);
  } catch (const std::exception& error) {
    close({ErrorKind::device, std::string("MPI has failed: ") + error.what()});
  }
}

bool World::is_transport_done() {
  bool is_done = false;
  use_transport([&](Transport& transport) { is_done = transport.is_done(); });
  return is_done;
}

void World::announce(const Announcement& own) {
  if (getpid() != process_) close({ErrorKind::device, "a forked process is not one of the ranks"});
  use_transport([&](Transport& transport) {
    own_ = deferred_ ? Announcement::of_failure(*deferred_) : own;
    own_.is_in_function = stage == Stage::running && running_caller == Caller::function;
    deferred_.reset();
    transport.all_gather(&own_, all_.data(), counts_, offsets_, u8);
  });
}

std::span<const Announcement> World::agreement() {
  const std::optional<Error> objection = objection_to(all_);
  if (!objection) return all_;
  note_informed();
  has_one_ended_ = std::ranges::count(all_, Announcement::State::ended, &Announcement::state) != 0;
  if (has_one_ended_) close(*objection);
  throw Error(*objection);
}

std::span<const Announcement> World::agree(const Announcement& own) {
  announce(own);
  wait([&] { return is_transport_done(); });
  return agreement();
}

void World::wait(FunctionRef<bool()> is_done, std::optional<std::chrono::seconds> limit) {
  const auto start = std::chrono::steady_clock::now();
  while (!is_done()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (limit && waited > *limit) {
      close({ErrorKind::device, "a rank has not taken part in a collective for " +
                                    std::to_string(limit->count()) +
                                    " seconds, which LT_COLLECTIVE_TIMEOUT sets"});
    }
    waited < kBusyWait ? std::this_thread::yield() : std::this_thread::sleep_for(kNap);
  }
}

// The others get this announcement in their next collective, or when they leave too.
bool World::leave(bool has_failed) {
  World* world = opened;
  if (world == nullptr) return true;
  const std::unique_lock lock(world->mutex_, std::try_to_lock);
  if (!lock) return false;
  try {
    Announcement last{.state = Announcement::State::ended};
    last.set_text(has_failed ? " has ended with an error" : " has ended");
    world->deferred_.reset();
    world->announce(last);
    world->wait([&] { return world->is_transport_done(); },
                has_failed ? std::optional(kFailedExitTimeout) : std::nullopt);
    world->agreement();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
  }
  return world->has_one_ended_;
}

void together(Caller caller, FunctionRef<void()> call) {
  if (stage != Stage::outside) return call();
  stage = Stage::running;
  running_caller = caller;
  const std::unique_ptr<Stage, void (*)(Stage*)> leave(&stage,
                                                       [](Stage* own) { *own = Stage::outside; });
  try {
    call();
    finish_together();
  } catch (const Error& error) {
    tell_others(error);
    throw;
  } catch (const std::bad_alloc&) {
    tell_others({ErrorKind::memory, "the host is out of memory"});
    throw;
  }
}

void finish_together() {
  if (stage != Stage::running) return;
  Announcement own{.state = Announcement::State::finished};
  own.set_text("no further collective in this call");
  World& world = *opened;
  const std::scoped_lock lock(world.mutex());
  world.agree(own);
  stage = Stage::finished;
}

bool vote(bool answer) {
  Announcement own{.vote = answer};
  own.set_text("a collective inside a gradient");
  World& world = *opened;
  const std::scoped_lock lock(world.mutex());
  std::span<const Announcement> all = world.agree(own);
  while (is_interlude(all)) all = world.agree(own);
  return std::ranges::any_of(all, &Announcement::vote);
}

}  // namespace lt::ranks
