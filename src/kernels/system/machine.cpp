#include "kernels/system/machine.h"

#include <hwloc.h>
#ifdef __x86_64__
#include <xbyak/xbyak_util.h>
#endif

#include <algorithm>
#include <memory>
#include <thread>

#include "kernels/system/cpu_quota.h"

namespace lt::kernels {
namespace {

void read_cache_share(hwloc_topology_t topology, hwloc_obj_type_t level, std::int64_t& bytes) {
  const hwloc_obj* cache = hwloc_get_obj_by_type(topology, level, 0);
  if (cache == nullptr || cache->attr->cache.size == 0) return;
  const int sharers =
      hwloc_get_nbobjs_inside_cpuset_by_type(topology, cache->cpuset, HWLOC_OBJ_CORE);
  bytes = static_cast<std::int64_t>(cache->attr->cache.size) / std::max(sharers, 1);
}

Machine probe() {
  Machine found;
  found.cores = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
#ifdef __x86_64__
  __builtin_cpu_init();
  found.prefers_hardware_prefetch = __builtin_cpu_is("amd");
  using Xbyak::util::Cpu;
  const Cpu cpu;
  found.has_avx_vnni = cpu.has(Cpu::tAVX_VNNI);
  found.has_avx512_vnni = cpu.has(Cpu::tAVX512_VNNI);
  found.has_avx512_bf16 = cpu.has(Cpu::tAVX512_BF16);
  found.prefers_avx512_bf16 = found.has_avx512_bf16 && __builtin_cpu_is("amd");
#endif
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return found;
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology,
                                                                          hwloc_topology_destroy);
  // Without the first two flags, hwloc ignores `taskset`; without the third, it rebinds this
  // thread.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                         HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING |
                                         HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(topology) != 0) return found;
  if (const int cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE); cores > 0) {
    found.cores = cores;
  }
  read_cache_share(topology, HWLOC_OBJ_L1CACHE, found.l1_bytes);
  read_cache_share(topology, HWLOC_OBJ_L2CACHE, found.l2_bytes);
  if (const hwloc_obj* cache = hwloc_get_obj_by_type(topology, HWLOC_OBJ_L3CACHE, 0);
      cache != nullptr && cache->attr->cache.size != 0)
    found.l3_bytes = static_cast<std::int64_t>(cache->attr->cache.size);
  return found;
}

}  // namespace

const Machine& machine() {
  static const Machine probed = [] {
    Machine found = probe();
    // Threads beyond the quota would have the whole process paused for part of each period.
    if (const std::optional<double> quota = cpu_quota())
      found.cores = static_cast<int>(std::clamp<double>(*quota, 1, found.cores));
    return found;
  }();
  return probed;
}

}  // namespace lt::kernels
