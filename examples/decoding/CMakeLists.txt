# What generate and chat share. Its headers are included as "decoding/NAME.h".
add_library(decoding_support STATIC continuation.cpp decoder.cpp sampling.cpp)
target_link_libraries(decoding_support PUBLIC examples_common)
