// The parallel (round-robin) ordering of Jacobi rotations, and the test for convergence. There is a
// matrix in each lane. Whether a lane rotates depends on its own matrix alone, and otherwise its
// angle is exactly 0. So its neighbours can change no more than the sign of a zero, on which
// nothing here depends. Included once for each target.

#if defined(LT_KERNELS_LINALG_ROUND_ROBIN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_LINALG_ROUND_ROBIN_INL_H
#undef LT_KERNELS_LINALG_ROUND_ROBIN_INL_H
#else
#define LT_KERNELS_LINALG_ROUND_ROBIN_INL_H
#endif

#include <algorithm>
#include <span>

#include "kernels/linalg/interleaved-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

/// The base of both Jacobi solvers, which runs their sweeps. The derived `Method` provides a type
/// `Rotation` with the mask `rotates`, and the functions `find_rotations<Count>(pairs, rotations)`
/// and `apply_rotation(pair, rotation)`.
template <class Element>
class RoundRobinJacobi {
 public:
  using T = Element;
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr std::int64_t kLanes = Interleaved<D>::kLanes;
  /// Finding an angle is a long chain of roots and divisions, so this many are interleaved.
  static constexpr int kTogether = 4;
  /// This many rotations are found before the first is applied, which hides their latency.
  static constexpr int kAhead = 2 * kTogether;

  /// Returns how many groups to solve together. A small matrix has too few independent pairs of
  /// columns to keep `kAhead` rotations in flight.
  static std::int64_t groups_at_once(std::int64_t columns) {
    return std::max<std::int64_t>(kAhead / std::max<std::int64_t>(columns / 2, 1), 1);
  }

  static double nanoseconds(double rows, double columns) {
    return 100 + (columns * columns * (rows + 16) * 2);
  }

  std::array<Group<D>, kAhead> groups;

 protected:
  static constexpr T kEpsilon = std::numeric_limits<T>::epsilon();

  /// The convergence of a group's lanes. A lane stops after a whole sweep without a significant
  /// rotation.
  struct Progress {
    V idle_rounds;
    hn::Mask<D> active;

    HWY_INLINE void mark_rotated(hn::Mask<D> lanes) {
      idle_rounds = hn::IfThenElse(lanes, constant(-1), idle_rounds);
    }
  };

  /// Columns p and q of a group.
  struct Pair {
    T* first;  ///< The first element of the matrix that is rotated.
    std::int64_t p, q;
    Progress* progress;
  };

  static HWY_INLINE V constant(T value) { return hn::Set(D(), value); }

  /// Rotates the columns of the member `rotated` of the first `count` groups until every lane has
  /// converged.
  template <class Method>
  void run_sweeps(const Method& method, Interleaved<D> Group<D>::* rotated,
                  std::size_t count) const {
    const std::int64_t rounds = (groups[0].input.columns - 1) | 1;
    std::array<Progress, kAhead> all;
    const std::span progress(all.data(), count);
    for (Progress& group : progress) group = {constant(0), hn::Eq(constant(0), constant(0))};
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      for (std::int64_t round = 0; round < rounds; ++round) {
        run_round(method, rotated, round, progress);
        bool done = true;
        for (Progress& group : progress) {
          group.idle_rounds = hn::Add(group.idle_rounds, constant(1));
          group.active = hn::Lt(group.idle_rounds, constant(static_cast<T>(rounds)));
          done = done && hn::AllFalse(D(), group.active);
        }
        if (done) return;
      }
    }
  }

 private:
  /// Convergence is quadratic, and takes about ten sweeps. The limit only rules out a hang.
  static constexpr int kMostSweeps = 60;

  template <int Count = kTogether, class Method>
  static HWY_INLINE void find_rotations(const Method& method, const Pair* pairs, int count,
                                        Method::Rotation* rotations) {
    if constexpr (Count > 1) {
      if (count < Count) return find_rotations<Count - 1>(method, pairs, count, rotations);
    }
    return method.template find_rotations<Count>(pairs, rotations);
  }

  /// Pairs the columns by the circle method for round-robin tournaments, so the pairs of one round
  /// are disjoint.
  template <class Method>
  void run_round(const Method& method, Interleaved<D> Group<D>::* rotated, std::int64_t round,
                 std::span<Progress> progress) const {
    const std::int64_t n = groups[0].input.columns;
    const std::int64_t circle = (n - 1) | 1;  // If n is even, the last column is the fixed one.
    std::array<Pair, kAhead> pairs;
    std::array<typename Method::Rotation, kAhead> rotations;
    int waiting = 0;
    for (std::int64_t k = n % 2; 2 * k < n; ++k) {
      const std::int64_t ahead = round + k < circle ? round + k : round + k - circle;
      const std::int64_t behind = round >= k ? round - k : round - k + circle;
      const std::int64_t other = k == 0 ? circle : behind;
      for (std::size_t g = 0; g < progress.size(); ++g)
        pairs[waiting++] = {(groups[g].*rotated).data, std::min(ahead, other),
                            std::max(ahead, other), &progress[g]};
      if (waiting + std::ssize(progress) <= kAhead && 2 * (k + 1) < n) continue;
      for (int i = 0; i < waiting; i += kTogether)
        find_rotations(method, &pairs[i], waiting - i, &rotations[i]);
      for (int i = 0; i < waiting; ++i) {
        if (!hn::AllFalse(D(), rotations[i].rotates)) method.apply_rotation(pairs[i], rotations[i]);
      }
      waiting = 0;
    }
  }
};

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
