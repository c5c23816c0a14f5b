#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lt::passes {

/// Divides vertices into two sides, so that the sets which have vertices on both cost the least.
class MinimumCut {
 public:
  static constexpr int kSource = 0;
  static constexpr int kSink = 1;

  int add_vertex();
  void add_set(std::span<const int> vertices, std::int64_t cost);

  /// For each vertex, whether it is on the source's side. Of equal cuts, that side is the smallest.
  std::vector<bool> solve() &&;

 private:
  /// Edge `e ^ 1` is the reverse of edge `e`.
  struct Edge {
    int to;
    std::int64_t room;
  };

  void add_edge(int from, int to, std::int64_t room);

  std::vector<Edge> edges_;
  std::vector<std::vector<int>> leaving_{2};
};

}  // namespace lt::passes
