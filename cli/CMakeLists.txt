find_package(CLI11 2.1 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lt_cli ${sources})
set_target_properties(lt_cli PROPERTIES OUTPUT_NAME lt INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
target_link_libraries(lt_cli PRIVATE lt::lt CLI11::CLI11)
# Parsing options takes far longer to optimise than to run.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS lt_cli RUNTIME COMPONENT cli OPTIONAL)
