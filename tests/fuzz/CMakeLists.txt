# scripts/fuzz builds the fuzzers. This keeps their sources compiling, and within reach of the lint.
add_library(lt_fuzz_targets OBJECT gguf.cpp load.cpp load_npy.cpp onnx.cpp)
target_include_directories(lt_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(lt_fuzz_targets PRIVATE lt::lt)
