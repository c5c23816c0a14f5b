find_package(benchmark REQUIRED)

add_library(bench_workloads STATIC data.cpp workloads.cpp)
target_link_libraries(bench_workloads PUBLIC lt::lt)

add_executable(lt_bench suite.cpp)
target_link_libraries(lt_bench PRIVATE bench_workloads benchmark::benchmark)

add_library(bench_conversation STATIC conversation.cpp)
target_link_libraries(bench_conversation PUBLIC lt::lt)

add_executable(lt_contender contender.cpp)
target_link_libraries(lt_contender PRIVATE bench_conversation bench_workloads)
target_compile_definitions(lt_contender PRIVATE "LT_VERSION=\"${PROJECT_VERSION}\"")

add_executable(lt_bound bound.cpp)
target_link_libraries(lt_bound PRIVATE bench_workloads)

if(TARGET generate_support)
  find_package(Threads REQUIRED)
  add_executable(lt_decode decode.cpp)
  target_link_libraries(lt_decode PRIVATE generate_support Threads::Threads)
endif()

add_subdirectory(baselines)
