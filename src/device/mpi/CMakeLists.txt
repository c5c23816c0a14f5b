find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "The MPI plug-in is left out: it needs Open MPI")
  return()
endif()

add_library(lt_mpi MODULE transport.cpp)
# The generator expression keeps multi-configuration generators from adding a folder.
set_target_properties(lt_mpi PROPERTIES
  PREFIX "" OUTPUT_NAME lt-mpi SUFFIX .so LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib/lt>
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(lt_mpi PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(lt_mpi PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(lt_mpi PRIVATE MPI::MPI_C)
install(TARGETS lt_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/lt COMPONENT mpi OPTIONAL)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE
  DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/lt-mpi RENAME copyright COMPONENT mpi)
