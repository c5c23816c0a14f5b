#pragma once

namespace lt::runtime {

/// Starts what `LT_PROFILE` asks for, once. That and `LT_REPORT` print when the process exits.
/// Throws if the profile's file cannot be written.
void prepare_exit_output();

}  // namespace lt::runtime
