add_executable(lt_expression main.cpp expression.cpp operators.cpp)
target_link_libraries(lt_expression PRIVATE bench_conversation)
target_compile_definitions(lt_expression PRIVATE "LT_VERSION=\"${PROJECT_VERSION}\"")
# These run only while a case is traced, and are slow to optimise.
set_source_files_properties(expression.cpp operators.cpp PROPERTIES
  COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
