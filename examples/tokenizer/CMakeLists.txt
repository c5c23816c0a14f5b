# 10.40 is the first that knows \p{White_Space}.
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8>=10.40)

# Its headers are included as "tokenizer/NAME.h".
add_library(tokenizer_support STATIC
  added_tokens.cpp byte_level.cpp byte_pairs.cpp characters.cpp decoder.cpp description.cpp
  gguf_description.cpp normalizer.cpp pattern.cpp post_processor.cpp pre_tokenizer.cpp
  text_stream.cpp tokenizer.cpp token_settings.cpp vocabulary.cpp word_piece.cpp)
target_link_libraries(tokenizer_support
  PUBLIC examples_common
  PRIVATE PkgConfig::pcre2 PkgConfig::utf8proc)
