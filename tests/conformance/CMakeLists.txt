file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lt_conformance ${sources})
target_include_directories(lt_conformance PRIVATE ..)
find_package(nlohmann_json 3 REQUIRED)
target_link_libraries(lt_conformance PRIVATE lt::lt nlohmann_json::nlohmann_json)

foreach(driver lt_driver_opencl lt_driver_cuda)
  if(TARGET ${driver})
    add_dependencies(lt_conformance ${driver})
  endif()
endforeach()

# lt_check_runner(<name> <pattern of its output> <argument>...)
function(lt_check_runner name pattern)
  add_test(NAME conformance_${name} COMMAND lt_conformance ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(conformance_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}")
endfunction()

# The runner must be able to fail, in each of the ways that it promises.
lt_check_runner(runner
  "element 1 is 6, not 7.*unknown operator.*nothing was thrown.*i64\\[2\\], not f32\\[2\\].*compiled again.*1 passed, 5 failed"
  self_check.jsonl)

set(on_sample --driver $<TARGET_FILE:sample_driver> fallback_check.jsonl)
lt_check_runner(no_fallback
  "cumsum fell back.*mul fell back: sample:0 has no f64.*inv fell back.*1 passed, 3 failed on sample:0"
  ${on_sample} --may-fall-back none)
lt_check_runner(listed_fallbacks "^4 passed, 0 failed" ${on_sample} --may-fall-back cumsum,types,linalg)

lt_check_runner(shard "^self_check.jsonl:2 [^\n]*\nself_check.jsonl:5 [^\n]*\n0 passed, 2 failed"
  --shard 2/3 self_check.jsonl)
# All cases of the second file pass, and the seed picks one of the first that does not.
lt_check_runner(sample "^self_check.jsonl:2 [^\n]*\n1 passed, 1 failed"
  --sample 2 --seed 1 self_check.jsonl fallback_check.jsonl)

lt_check_runner(bad_shard "--shard needs I/N with I from 1 to N, but got '0/2'" --shard 0/2 .)
lt_check_runner(bad_sample "--sample needs a positive number, but got '2x'" --sample 2x .)
lt_check_runner(bad_operator "no operator called 'srot'" --may-fall-back topk,srot .)
