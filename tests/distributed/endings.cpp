// Ways in which rank 1 of two never comes to a collective. Rank 0 prints "as expected" if it gets
// the right error.

#include <lt/lt.h>
#include <mpi.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string_view>

namespace {

void expect_error(std::string_view words, const std::function<void()>& action) {
  try {
    action();
  } catch (const lt::Error& error) {
    const bool is_right = std::string_view(error.what()).find(words) != std::string_view::npos;
    std::cout << (is_right ? "as expected: " : "wrong: ") << error.what() << '\n' << std::flush;
  }
}

/// A copy in another folder has no plug-in beside it.
void run_without_plugin() {
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/exe");
  const std::filesystem::path copy =
      std::filesystem::temp_directory_path() / ("lt-endings-" + std::to_string(getpid()));
  std::filesystem::copy_file(own, copy);
  execl(copy.c_str(), copy.c_str(), "is_copy", nullptr);
}

}  // namespace

int main(int count, char** words) try {
  const std::string_view ending = count > 1 ? words[1] : "";
  if (ending == "has_no_plugin") run_without_plugin();
  if (ending == "is_copy") {
    std::filesystem::remove(words[0]);
    expect_error("the MPI plug-in is not installed", [] { lt::Group::world(); });
    return 0;
  }
  if (ending == "host_finalises") MPI_Init(nullptr, nullptr);
  if (ending == "is_stuck") setenv("LT_COLLECTIVE_TIMEOUT", "2", 1);
  const lt::Group world = lt::Group::world();
  if (lt::all_reduce(lt::ones({}), world).item<float>() != 2) return 1;
  if (ending == "host_finalises") MPI_Barrier(MPI_COMM_WORLD);

  if (world.rank() == 0) {
    expect_error(ending == "is_stuck" ? "for 2 seconds" : "rank 1 has ended",
                 [&] { lt::barrier(world); });
  } else if (ending == "is_stuck") {
    pause();
  }
  if (ending == "host_finalises") MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
