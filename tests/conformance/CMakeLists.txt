file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lt_conformance ${sources})
target_include_directories(lt_conformance PRIVATE ..)
find_package(nlohmann_json 3 REQUIRED)
target_link_libraries(lt_conformance PRIVATE lt::lt nlohmann_json::nlohmann_json)

# The runner must be able to fail, in each of the ways that it promises.
add_test(NAME conformance_runner COMMAND lt_conformance ${CMAKE_CURRENT_SOURCE_DIR}/self_check.jsonl)
set_tests_properties(conformance_runner PROPERTIES PASS_REGULAR_EXPRESSION
  "element 1 is 6, not 7.*unknown operator.*nothing was thrown.*i64\\[2\\], not f32\\[2\\].*compiled again.*1 passed, 5 failed")
