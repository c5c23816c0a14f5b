#include "service/failing_new.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace lt::test {
namespace {

std::atomic<bool> armed{false}, lasting{false};
std::atomic<std::int64_t> countdown{0}, live{0};

void* allocate(std::size_t bytes, std::align_val_t alignment = std::align_val_t{16}) noexcept {
  if (armed) {
    const std::int64_t left = countdown--;
    if (left == 0 || (left < 0 && lasting)) return nullptr;
  }
  void* data = nullptr;
  if (posix_memalign(&data, std::max<std::size_t>(static_cast<std::size_t>(alignment), 16),
                     bytes) != 0)
    return nullptr;
  ++live;
  return data;
}

void* or_throw(void* data) {
  if (data == nullptr) throw std::bad_alloc();
  return data;
}

void release(void* data) noexcept {
  if (data != nullptr) --live;
  std::free(data);
}

}  // namespace

void fail_allocation_after(std::int64_t count, bool and_all_later) {
  countdown = count;
  lasting = and_all_later;
  armed = true;
}

bool stop_failing() {
  armed = false;
  return countdown < 0;
}

std::int64_t live_allocations() { return live; }

}  // namespace lt::test

using lt::test::allocate;
using lt::test::or_throw;
using lt::test::release;
using std::align_val_t;
using std::nothrow_t;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-named-parameter)
void* operator new(std::size_t bytes) { return or_throw(allocate(bytes)); }
void* operator new(std::size_t bytes, align_val_t to) { return or_throw(allocate(bytes, to)); }
void* operator new(std::size_t bytes, const nothrow_t&) noexcept { return allocate(bytes); }
void* operator new(std::size_t bytes, align_val_t to, const nothrow_t&) noexcept {
  return allocate(bytes, to);
}
void operator delete(void* data) noexcept { release(data); }
void operator delete(void* data, std::size_t) noexcept { release(data); }
void operator delete(void* data, align_val_t) noexcept { release(data); }
void operator delete(void* data, std::size_t, align_val_t) noexcept { release(data); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-named-parameter)
