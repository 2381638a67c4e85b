# The language standards, and the compilers that have them.

set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CUDA_STANDARD 20) # the newest that nvcc 13.0 has
foreach(language C CXX CUDA)
  set(CMAKE_${language}_STANDARD_REQUIRED ON)
endforeach()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # there are none, and clang would need another tool for it

function(require_recent_compiler language variable)
  set(id ${CMAKE_${language}_COMPILER_ID})
  set(version ${CMAKE_${language}_COMPILER_VERSION})
  if((id STREQUAL GNU AND version VERSION_LESS 16) OR
     (id STREQUAL Clang AND version VERSION_LESS 22))
    message(FATAL_ERROR
            "explaunch needs GCC 16 or clang 22, or later, but ${CMAKE_${language}_COMPILER} is "
            "${id} ${version}. Name another in ${variable}, and remove ${PROJECT_BINARY_DIR}: "
            "see docs/install.md")
  endif()
endfunction()

require_recent_compiler(C CC)
