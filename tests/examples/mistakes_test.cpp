#include <gmock/gmock.h>
#include <lt/report.h>

#include <fstream>
#include <sstream>
#include <string>

#include "workload.h"

namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

/// "workload.cpp:14: ", for the line that has this comment.
std::string place_of(const std::string& mistake) {
  std::ifstream source(LT_SOURCE_DIR "/examples/mistakes/workload.cpp");
  int number = 1;
  for (std::string line; std::getline(source, line) && !line.ends_with("// Mistake: " + mistake);)
    ++number;
  return "workload.cpp:" + std::to_string(number) + ": ";
}

TEST(Mistakes, AreTheFirstThreeLinesOfTheReport) {
  mistakes::run_workload();
  std::istringstream report(to_string(lt::report()));
  const auto next_line = [&] {
    std::string line;
    std::getline(report, line);
    return line;
  };
  EXPECT_THAT(next_line(),
              AllOf(StartsWith(place_of("a new size each time.")), HasSubstr("compiled 40 times"),
                    HasSubstr("size 0 of an argument"), HasSubstr("Dim::up_to")));
  EXPECT_THAT(next_line(),
              StartsWith(place_of("reading in a loop.") + "item forced an evaluation 100 times"));
  EXPECT_THAT(next_line(),
              StartsWith(place_of("the device has no scans.") + "cumsum ran on the CPU 25 times"));
  EXPECT_EQ(lt::report().findings.size(), 3);
}

}  // namespace
