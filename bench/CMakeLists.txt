find_package(benchmark REQUIRED)
find_package(Threads REQUIRED)

add_library(bench_workloads STATIC data.cpp models.cpp training_step.cpp workloads.cpp)
target_link_libraries(bench_workloads PUBLIC lt::lt)

add_executable(lt_bench suite.cpp)
target_link_libraries(lt_bench PRIVATE bench_workloads benchmark::benchmark)

add_library(bench_conversation STATIC conversation.cpp)
target_link_libraries(bench_conversation PUBLIC lt::lt)

add_executable(lt_contender contender.cpp)
target_link_libraries(lt_contender PRIVATE bench_conversation bench_workloads)
target_compile_definitions(lt_contender PRIVATE "LT_VERSION=\"${PROJECT_VERSION}\"")

add_executable(lt_training training.cpp)
target_link_libraries(lt_training PRIVATE bench_conversation bench_workloads)
target_compile_definitions(lt_training PRIVATE "LT_VERSION=\"${PROJECT_VERSION}\"")

add_executable(lt_ranks ranks.cpp)
target_link_libraries(lt_ranks PRIVATE bench_workloads)

add_executable(lt_new_length new_length.cpp)
target_link_libraries(lt_new_length PRIVATE bench_workloads)

add_library(bench_bandwidth STATIC bandwidth.cpp)
target_link_libraries(bench_bandwidth PUBLIC lt::lt Threads::Threads)

add_executable(lt_limits limits.cpp)
target_link_libraries(lt_limits PRIVATE bench_bandwidth)
target_compile_options(lt_limits PRIVATE -ffp-contract=fast $<$<CONFIG:Release>:-march=native>)

add_executable(lt_scale scale.cpp)
target_link_libraries(lt_scale PRIVATE lt::lt)

add_executable(lt_bound bound.cpp)
target_link_libraries(lt_bound PRIVATE bench_workloads)

if(TARGET generate_support)
  add_executable(lt_decode decode.cpp)
  target_link_libraries(lt_decode PRIVATE bench_bandwidth generate_support)
endif()

if(TARGET chat_support)
  add_executable(lt_chat chat.cpp)
  target_link_libraries(lt_chat PRIVATE bench_conversation chat_support)
  target_compile_definitions(lt_chat PRIVATE "LT_VERSION=\"${PROJECT_VERSION}\"")
endif()

if(TARGET embed_support)
  add_executable(lt_imported imported.cpp)
  target_link_libraries(lt_imported PRIVATE embed_support)
endif()

add_subdirectory(baselines)
add_subdirectory(sweep)
