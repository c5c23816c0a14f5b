#pragma once

namespace lt::ir {

/// Devices are numbered as the process opens them.
using DeviceId = int;
inline constexpr DeviceId kCpu = 0;
/// For a value that comes from no tensor, and goes wherever its reader is.
inline constexpr DeviceId kAnyDevice = -1;

}  // namespace lt::ir
