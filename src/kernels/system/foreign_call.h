#pragma once

namespace lt::kernels {

/// Marks a call into a library that tears itself down as the process exits, as OpenBLAS and oneTBB
/// do. A host may return from `main` while another of its threads is in a kernel, so the exit waits
/// for the calls that are under way, and allows no more on any thread but its own.
class ForeignCall {
 public:
  ForeignCall();
  ForeignCall(const ForeignCall&) = delete;
  ForeignCall& operator=(const ForeignCall&) = delete;
  ~ForeignCall();

  /// False if the process is exiting. The library must then not be called.
  bool is_allowed() const { return allowed_; }
  /// For a caller that cannot do without the library: returns only if the call is allowed.
  void require() const;

 private:
  bool allowed_;
};

/// Resets the count of calls in the child of a `fork`, which has none of the threads that made
/// them.
void forget_foreign_calls();

}  // namespace lt::kernels
