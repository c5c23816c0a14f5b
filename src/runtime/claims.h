#pragma once

#include <vector>

#include "runtime/value.h"

namespace lt::runtime {

/// The values whose buffers a run has begun to overwrite. Unless it succeeds, reading them throws
/// from then on.
class Claims {
 public:
  Claims() = default;
  Claims(const Claims&) = delete;
  Claims& operator=(const Claims&) = delete;
  ~Claims() {
    for (const ValueRef& value : values_) value->end_claim(succeeded_);
  }

  void succeed() { succeeded_ = true; }

  bool add(const ValueRef& value) {
    values_.reserve(values_.size() + 1);
    if (!value->claim()) return false;
    values_.push_back(value);
    return true;
  }

 private:
  std::vector<ValueRef> values_;
  bool succeeded_ = false;
};

}  // namespace lt::runtime
