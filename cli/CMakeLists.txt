find_package(CLI11 2.1 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(lt_cli ${sources})
set_target_properties(lt_cli PROPERTIES OUTPUT_NAME lt INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
target_include_directories(lt_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lt_cli PRIVATE lt::lt lt_serving CLI11::CLI11 nlohmann_json::nlohmann_json)
# Parsing options takes far longer to optimise than to run.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
install(TARGETS lt_cli RUNTIME COMPONENT cli OPTIONAL)
