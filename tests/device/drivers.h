#pragma once

// The plug-ins that the tests run on.

#include <lt/lt.h>

#include <filesystem>
#include <string>

#include "device/mock/mock.h"
#include "io/scratch_files.h"

namespace lt::test {

Device sample_device();

/// A copy of the mock plug-in under a new name, which lt has not loaded yet. A driver stays for
/// the rest of the process, so each test needs one of its own.
class Mock {
 public:
  Mock();

  MockState* operator->() const { return state_; }
  const std::string& name() const { return name_; }
  const std::filesystem::path& folder() const { return folder_.path(); }
  std::filesystem::path path() const { return folder() / ("lt-driver-" + name_ + ".so"); }

  Device load() const { return load_driver(path()).at(0); }

 private:
  test_files::ScratchFolder folder_;
  std::string name_;
  MockState* state_ = nullptr;
};

/// Evaluated there.
Tensor on(const Device& device, const Tensor& x);

testing::AssertionResult cpu_works();

}  // namespace lt::test
