# Programs of their own: one is also built with ThreadSanitizer, and one replaces `operator new`.
lt_add_test_program(lt_concurrency_tests concurrency_test.cpp ../support/tensors.cpp)
lt_add_test_program(lt_allocation_tests allocation_test.cpp failing_new.cpp ../support/tensors.cpp)
lt_add_test_program(lt_host_tests fork_test.cpp process_test.cpp scale_test.cpp ../support/tensors.cpp)
foreach(name IN ITEMS concurrency allocation host)
  target_link_libraries(lt_${name}_tests PRIVATE lt_objects)
  gtest_discover_tests(lt_${name}_tests TEST_PREFIX service. DISCOVERY_MODE PRE_TEST)
endforeach()
lt_use_drivers(lt_host_tests)
target_compile_definitions(lt_host_tests PRIVATE
  "LT_OPENMP_BLAS=\"/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp/libopenblas.so.0\"")
