# Compiles the C++ blocks of Markdown pages, so that the documentation cannot drift from the API.
# A block with `int main` is a whole file; any other is the body of a function.

# Leaves an unchanged file alone, so that it is not compiled again.
function(lt_write_if_different path content)
  file(WRITE ${path}.new "${content}")
  file(COPY_FILE ${path}.new ${path} ONLY_IF_DIFFERENT)
endfunction()

# Writes the blocks of `page` out as source files, and appends those to the list `sources_var`.
function(lt_extract_snippets page sources_var)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${page})
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/snippets/${name})
  set(files ${${sources_var}})
  set(includes "#include <lt/lt.h>\n#include <iostream>\n#include <vector>\n")
  set(functions "")
  file(READ ${page} text)

  set(position 0)
  while(TRUE)
    string(SUBSTRING "${text}" ${position} -1 rest)
    string(FIND "${rest}" "```cpp\n" fence)
    if(fence EQUAL -1)
      break()
    endif()
    math(EXPR position "${position} + ${fence} + 7")
    string(SUBSTRING "${text}" ${position} -1 rest)
    string(FIND "${rest}" "```" length)
    string(SUBSTRING "${rest}" 0 ${length} block)

    # The compiler's errors then name the page and its line.
    string(SUBSTRING "${text}" 0 ${position} before)
    string(REGEX REPLACE "[^\n]+" "" newlines "\n${before}")
    string(LENGTH "${newlines}" line)
    set(block "#line ${line} \"${name}\"\n${block}")

    if(block MATCHES "int main")
      lt_write_if_different(${stem}.${line}.cpp "${block}")
      list(APPEND files ${stem}.${line}.cpp)
    else()
      string(REGEX MATCHALL "#include <[^>]+>\n?" own_includes "${block}")
      list(JOIN own_includes "\n" own_includes)
      string(APPEND includes "${own_includes}\n")
      string(REGEX REPLACE "#include <[^>]+>" "" block "${block}")
      string(APPEND functions "void line_${line}() {\n${block}}\n")
    endif()
  endwhile()

  if(NOT functions STREQUAL "")
    lt_write_if_different(${stem}.cpp "${includes}${functions}")
    list(APPEND files ${stem}.cpp)
  endif()
  set(${sources_var} ${files} PARENT_SCOPE)
endfunction()

# lt_add_doc_snippets(<target> <page>...). The build extracts the blocks again when a page changes.
function(lt_add_doc_snippets target)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(sources "")
  foreach(page IN LISTS ARGN)
    lt_extract_snippets(${page} sources)
  endforeach()
  if(sources)
    add_library(${target} OBJECT ${sources})
    target_link_libraries(${target} PRIVATE lt::lt)
    target_compile_options(${target} PRIVATE -Wno-unused -Wno-unused-parameter)
  endif()
endfunction()
