#include "passes/minimum_cut.h"

#include <algorithm>

#include "base/integer.h"

namespace lt::passes {

int MinimumCut::add_vertex() {
  leaving_.emplace_back();
  return static_cast<int>(leaving_.size()) - 1;
}

void MinimumCut::add_edge(int from, int to, std::int64_t room) {
  leaving_[from].push_back(static_cast<int>(edges_.size()));
  edges_.push_back({to, room});
  leaving_[to].push_back(static_cast<int>(edges_.size()));
  edges_.push_back({from, 0});
}

/// Lawler's construction: all flow between the set's vertices passes one edge.
void MinimumCut::add_set(std::span<const int> vertices, std::int64_t cost) {
  const int entrance = add_vertex();
  const int exit = add_vertex();
  add_edge(entrance, exit, cost);
  for (const int vertex : vertices) {
    add_edge(vertex, entrance, kHighest / 2);
    add_edge(exit, vertex, kHighest / 2);
  }
}

/// Edmonds and Karp's: pushes flow along shortest paths until the sink is out of reach.
std::vector<bool> MinimumCut::solve() && {
  std::vector<int> arrival(leaving_.size());
  while (true) {
    std::vector<bool> reached(leaving_.size());
    reached[kSource] = true;
    std::vector<int> queue = {kSource};
    for (std::size_t next = 0; next < queue.size() && !reached[kSink]; ++next) {
      for (const int e : leaving_[queue[next]]) {
        if (edges_[e].room == 0 || reached[edges_[e].to]) continue;
        reached[edges_[e].to] = true;
        arrival[edges_[e].to] = e;
        queue.push_back(edges_[e].to);
      }
    }
    if (!reached[kSink]) return reached;
    std::int64_t flow = kHighest;
    for (int at = kSink; at != kSource; at = edges_[arrival[at] ^ 1].to)
      flow = std::min(flow, edges_[arrival[at]].room);
    for (int at = kSink; at != kSource; at = edges_[arrival[at] ^ 1].to) {
      edges_[arrival[at]].room -= flow;
      edges_[arrival[at] ^ 1].room += flow;
    }
  }
}

}  // namespace lt::passes
