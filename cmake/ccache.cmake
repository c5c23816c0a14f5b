if(LT_CCACHE)
  find_program(LT_CCACHE_PROGRAM ccache)
  if(LT_CCACHE_PROGRAM)
    # With a base directory, clones in different folders share their results. Without the
    # sloppiness, ccache passes over whatever has a precompiled header.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros ${LT_CCACHE_PROGRAM})
  endif()
endif()
