// The plug-in lt-mpi.so, which is all that links MPI.

#include "device/ranks/transport.h"

#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace lt::ranks {
namespace {

/// A smaller sum is bound by the number of messages.
constexpr std::size_t kLeastSharedBytes = 32 << 10;

/// One test takes only a little of what has arrived, and the next chance may be a long kernel away.
constexpr int kTestsAtOnce = 32;

void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw std::runtime_error(text.data());
}

/// Integers are unsigned, so that their sums wrap.
MPI_Datatype datatype(DType type) {
  if (type == f32 || type == f64) return type == f32 ? MPI_FLOAT : MPI_DOUBLE;
  switch (size_of(type)) {
    case 1: return MPI_UINT8_T;
    case 2: return MPI_UINT16_T;
    case 4: return MPI_UINT32_T;
    default: return MPI_UINT64_T;
  }
}

bool is_finalised() {
  int answer = 0;
  MPI_Finalized(&answer);
  return answer != 0;
}

int count_core_sharers(MPI_Comm world) {
  MPI_Comm machine = MPI_COMM_NULL;
  check(MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
  int size = 0;
  check(MPI_Comm_size(machine, &size));
  cpu_set_t own{};
  sched_getaffinity(0, sizeof own, &own);
  std::vector<cpu_set_t> all(size);
  check(MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, machine));
  check(MPI_Comm_free(&machine));
  const auto overlaps = [&](cpu_set_t other) {
    CPU_AND(&other, &other, &own);
    return CPU_COUNT(&other) > 0;
  };
  return std::max(1, static_cast<int>(std::ranges::count_if(all, overlaps)));
}

/// Open MPI installs handlers that print a backtrace. The process's signals are the host's.
void initialise() {
  constexpr std::array kSignals = {SIGABRT, SIGBUS, SIGFPE, SIGSEGV};
  std::array<struct sigaction, kSignals.size()> actions{};
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], nullptr, &actions[i]);
  int provided = 0;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &actions[i], nullptr);
}

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(Farewell farewell) : farewell_(farewell) {
    if (is_finalised()) throw std::runtime_error("the host has finalised it already");
    int is_initialised = 0;
    MPI_Initialized(&is_initialised);
    if (is_initialised == 0) initialise();
    check(MPI_Comm_dup(MPI_COMM_WORLD, &world_));
    check(MPI_Comm_set_errhandler(world_, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(world_, &rank));
    check(MPI_Comm_size(world_, &size));
    core_sharers = count_core_sharers(world_);
    // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, whoever calls it.
    int key = 0;
    check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, before_finalising, &key, nullptr));
    check(MPI_Comm_set_attr(MPI_COMM_SELF, key, this));
    if (is_initialised == 0) on_exit(finalise, this);
  }

  // Open MPI's non-blocking reductions send all to one rank and back, which takes twice as long on
  // a network, or more. So each rank adds up a share, and then they gather those.
  void all_reduce(const void* from, void* to, int count, DType type) override {
    if (count * size_of(type) < kLeastSharedBytes)
      return check(MPI_Iallreduce(from, to, count, datatype(type), MPI_SUM, world_, &request_));
    std::vector<int> shares(size, count / size);
    shares.back() += count % size;
    start_sum(from, static_cast<std::byte*>(to) + (size_of(type) * shares[0] * rank), shares, type);
    sum_->whole = to;
  }

  void all_gather(const void* from, void* to, std::span<const int> counts,
                  std::span<const int> offsets, DType type) override {
    check(MPI_Iallgatherv(from, counts[rank], datatype(type), to, counts.data(), offsets.data(),
                          datatype(type), world_, &request_));
  }

  void reduce_scatter(const void* from, void* to, std::span<const int> counts,
                      DType type) override {
    start_sum(from, to, counts, type);
  }

  void broadcast(void* data, int count, DType type, int root) override {
    check(MPI_Ibcast(data, count, datatype(type), root, world_, &request_));
  }

  bool is_done() override {
    int answer = 0;
    for (int i = 0; i < kTestsAtOnce && answer == 0; ++i)
      check(MPI_Test(&request_, &answer, MPI_STATUS_IGNORE));
    if (answer == 0 || !sum_) return answer != 0;
    if (sum_->terms) {
      add_terms();
      if (sum_->whole != nullptr) {
        all_gather(MPI_IN_PLACE, sum_->whole, sum_->counts, sum_->offsets, sum_->type);
        return false;
      }
    }
    sum_.reset();
    return true;
  }

 private:
  /// A sum of which each rank computes a share.
  struct Sum {
    DType type;
    std::vector<int> counts, offsets;            ///< Of the shares.
    std::vector<int> term_counts, term_offsets;  ///< Of each rank's term of this rank's share.
    std::unique_ptr<std::byte[]> terms;  // NOLINT(modernize-avoid-c-arrays): it is not cleared.
    void* share;
    void* whole = nullptr;  ///< Where all shares go, if they are to be gathered.
  };

  void start_sum(const void* from, void* share, std::span<const int> counts, DType type) {
    const std::size_t own = counts[rank];
    if (own * size > INT_MAX) throw std::runtime_error("a rank's shard is too large");
    Sum& sum = *(sum_ = std::make_unique<Sum>(Sum{type,
                                                  {counts.begin(), counts.end()},
                                                  {},
                                                  std::vector(size, counts[rank]),
                                                  {},
                                                  {},
                                                  share}));
    std::exclusive_scan(counts.begin(), counts.end(), std::back_inserter(sum.offsets), 0);
    std::exclusive_scan(sum.term_counts.begin(), sum.term_counts.end(),
                        std::back_inserter(sum.term_offsets), 0);
    // NOLINTNEXTLINE(modernize-avoid-c-arrays)
    sum.terms = std::make_unique_for_overwrite<std::byte[]>((own * size * size_of(type)) + 1);
    check(MPI_Ialltoallv(from, sum.counts.data(), sum.offsets.data(), datatype(type),
                         sum.terms.get(), sum.term_counts.data(), sum.term_offsets.data(),
                         datatype(type), world_, &request_));
  }

  void add_terms() {
    const int count = sum_->counts[rank];
    const std::size_t bytes = count * size_of(sum_->type);
    std::copy_n(sum_->terms.get(), bytes, static_cast<std::byte*>(sum_->share));
    for (int other = 1; other < size && count > 0; ++other)
      check(MPI_Reduce_local(&sum_->terms[other * bytes], sum_->share, count, datatype(sum_->type),
                             MPI_SUM));
    sum_->terms.reset();
  }

  static int before_finalising(MPI_Comm /*self*/, int /*key*/, void* transport, void* /*extra*/) {
    static_cast<MpiTransport*>(transport)->farewell_(/*has_failed=*/false);
    return MPI_SUCCESS;
  }

  /// If a process ends without this, mpirun ends all the others.
  static void finalise(int status, void* transport) {
    const auto& self = *static_cast<MpiTransport*>(transport);
    if (getpid() == self.process_ && !is_finalised() && self.farewell_(status != 0)) MPI_Finalize();
  }

  Farewell farewell_;
  pid_t process_ = getpid();
  MPI_Comm world_ = MPI_COMM_NULL;
  MPI_Request request_ = MPI_REQUEST_NULL;
  std::unique_ptr<Sum> sum_;
};

}  // namespace
}  // namespace lt::ranks

lt::ranks::Transport* lt_open_transport(int version, lt::ranks::Farewell farewell) {
  if (version != lt::ranks::kTransportVersion)
    throw std::runtime_error("the plug-in is from another version of lt");
  return new lt::ranks::MpiTransport(farewell);
}
