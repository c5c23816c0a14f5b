// Runs a program with three planted mistakes, and prints the report that finds them.

#include <lt/report.h>

#include <exception>
#include <iostream>

#include "workload.h"

int main() {
  try {
    mistakes::run_workload();
    std::cout << lt::report();
  } catch (const std::exception& error) {
    std::cerr << "mistakes: " << error.what() << '\n';
    return 1;
  }
}
