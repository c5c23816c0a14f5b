if(LT_CCACHE)
  find_program(LT_CCACHE_PROGRAM ccache)
  if(LT_CCACHE_PROGRAM)
    # With a base directory, clones in different folders share their results.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${LT_CCACHE_PROGRAM})
  endif()
endif()
