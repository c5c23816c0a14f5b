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

  /// If not, the process is about to end, and the library must be left alone.
  bool is_allowed() const { return allowed_; }
  /// For a caller that cannot do without the library: returns only if the call is allowed.
  void require() const;

 private:
  bool allowed_;
};

/// For the child of a `fork`, which has none of the threads that were in a call.
void forget_foreign_calls();

}  // namespace lt::kernels
