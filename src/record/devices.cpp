#include "record/devices.h"

#include <algorithm>
#include <atomic>
#include <iterator>

#include "device/registry.h"
#include "record/site.h"
#include "record/trace.h"
#include "runtime/process/settings.h"

namespace lt {
namespace record {
namespace {

std::atomic<bool> strict_everywhere{false};

std::vector<Device> with_names(const std::vector<std::string>& names,
                               std::vector<Device> devices = {}) {
  for (const std::string& name : names) devices.emplace_back(name);
  return devices;
}

}  // namespace

ir::DeviceId id_of(const Device& device) {
  const runtime::InsideLibrary inside;
  return device::find_device(device.name());
}

Device device_of(ir::DeviceId id) {
  return id == ir::kCpu ? Device() : Device(driver_of(id).abilities().name);
}

const device::Driver& driver_of(ir::DeviceId id) {
  return id == ir::kCpu ? *runtime::current_target().driver : device::accelerator(id);
}

void require_sharing(ir::DeviceId id) {
  if (driver_of(id).can_share_memory()) return;
  fail(ErrorKind::device,
       "the tensor must be on the CPU, or on a device that can share memory, but is on " +
           device_of(id).name() + ": move it with to(lt::Device())");
}

device::BufferRef borrow(ir::DeviceId id, std::shared_ptr<std::byte> memory, std::int64_t bytes,
                         device::Ownership ownership) {
  device::BufferRef buffer;
  current_site().blame([&] { buffer = driver_of(id).borrow(std::move(memory), bytes, ownership); });
  return buffer;
}

bool is_strict() { return strict_everywhere; }

device::Region region_of(const ir::Layout& layout, DType dtype) {
  bool symbolic = false;
  for_each_size(layout, [&](const Dim& size) { symbolic = symbolic || !size.is_constant(); });
  const auto number = [](const Dim& size) {
    if (!size.is_constant()) fail_untraced(size);
    return size.value();
  };
  const ir::Layout runs = coalesced(symbolic ? ir::settled(layout) : layout);
  device::Region result{size_of(dtype), {}, {}, number(runs.offset)};
  std::ranges::transform(runs.sizes, std::back_inserter(result.sizes), number);
  std::ranges::transform(runs.strides, std::back_inserter(result.strides), number);
  return result;
}

void read_region(const device::Buffer& from, const device::Region& region,
                 std::span<std::byte> to) {
  const device::Driver& driver = driver_of(from.device());
  current_site().blame([&] {
    driver.download(from, region, to);
    driver.synchronize();
  });
  ++runtime::counters().host_syncs;
}

device::BufferRef copy_to(ir::DeviceId target, const device::Buffer& from,
                          const device::Region& region) {
  const device::Driver& driver = driver_of(target);
  const ir::DeviceId source = from.device();
  const bool direct = source == target
                          ? driver.can_copy(region)
                          : target == ir::kCpu || (source == ir::kCpu && region.is_dense());
  if (!direct) {
    return copy_to(target, *copy_to(ir::kCpu, from, region),
                   device::Region::of_bytes(0, region.bytes()));
  }
  device::BufferRef copy;
  current_site().blame([&] {
    copy = driver.allocate(region.bytes());
    if (source == target) {
      driver.copy(from, region, *copy);
      // The host program may change such memory as soon as the operator returns.
      if (from.ownership() == device::Ownership::external) driver.synchronize();
    } else if (source == ir::kCpu) {
      driver.upload({from.host_data() + (region.offset * region.element_bytes), region.bytes()},
                    *copy);
    }
  });
  if (source == target) return copy;
  if (target == ir::kCpu) read_region(from, region, {copy->host_data(), region.bytes()});
  ++runtime::counters().transfers;
  return copy;
}

}  // namespace record

Device::Device(std::string_view name, Location where) {
  const runtime::InsideLibrary inside;
  record::Site{"Device", where}.blame([&] {
    if (const ir::DeviceId id = device::find_device(name); id != ir::kCpu)
      name_ = device::accelerator(id).abilities().name;
  });
}

std::string Device::description() const { return device::description_of(record::id_of(*this)); }

std::vector<Device> devices() {
  const runtime::InsideLibrary inside;
  return record::with_names(device::load_all_drivers(), {Device()});
}

std::vector<Device> load_driver(const std::string& path, Location where) {
  const runtime::InsideLibrary inside;
  std::vector<std::string> names;
  record::Site{"load_driver", where}.blame([&] { names = device::load_driver(path); });
  return record::with_names(names);
}

void set_strict(bool strict) { record::strict_everywhere = strict; }

bool detail::add_driver_folder(const char* folder) noexcept try {
  device::add_driver_folder(folder);
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace lt
