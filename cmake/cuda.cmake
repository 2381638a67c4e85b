# The CUDA module: the CUDA back end and the NCCL reducer, loaded at run time from beside the program.

function(skip_cuda reason)
  if(EXPLAUNCH_CUDA STREQUAL ON)
    message(FATAL_ERROR "Cannot build the CUDA module: ${reason}")
  endif()
  message(STATUS "Building for the CPU only: ${reason}")
endfunction()

if(NOT EXPLAUNCH_CUDA)
  skip_cuda("EXPLAUNCH_CUDA is OFF")
  return()
endif()
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND)
  skip_cuda("the CUDA Toolkit, version 12 or later, was not found")
  return()
endif()
# Not CUDAToolkit_LIBRARY_DIR, which may be some other folder with a link to cudart.
file(REAL_PATH ${CUDA_cudart_LIBRARY} cudart)
cmake_path(GET cudart PARENT_PATH toolkit_libraries)
foreach(library cudnn nccl)
  string(TOUPPER ${library} name)
  find_path(${name}_INCLUDE_DIR ${library}.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(${name}_LIBRARY ${library} HINTS ${toolkit_libraries})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    skip_cuda("${library} was not found; add its folder to CMAKE_PREFIX_PATH")
    return()
  endif()
endforeach()

# Not `native`: a login node has no GPU to ask. Later GPUs compile the PTX of the last entry.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 89-real 90)
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
include(cmake/cuda_host_compiler.cmake)
choose_cuda_host_compiler(refusal)
if(refusal)
  skip_cuda("${refusal}")
  return()
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
enable_language(CUDA)

file(GLOB cuda_sources CONFIGURE_DEPENDS worker/device/cuda/*.c worker/device/cuda/*.cu)
add_library(explaunch_cuda MODULE ${cuda_sources} collectives/nccl_reducer.c)
target_include_directories(explaunch_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS}
                           ${CUDNN_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})
target_link_libraries(explaunch_cuda PRIVATE settings CUDA::cudart CUDA::cublasLt ${CUDNN_LIBRARY}
                      ${NCCL_LIBRARY})
# CMake records no path to the toolkit's own libraries, but the loader may not know them.
set_target_properties(explaunch_cuda PROPERTIES BUILD_RPATH ${toolkit_libraries})
target_compile_options(explaunch_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--threads=0>)
if(EXPLAUNCH_WARNINGS_AS_ERRORS)
  target_compile_options(explaunch_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()

find_path(CUDNN_FRONTEND_INCLUDE_DIR cudnn_frontend.h
          HINTS ${PROJECT_SOURCE_DIR}/.offline/cudnn-frontend/include ${CUDNN_INCLUDE_DIR})
if(NOT CUDNN_FRONTEND_INCLUDE_DIR)
  message(STATUS "bf16 attention on the GPU will be unfused and slower: "
                 "cudnn_frontend.h was not found; run ci/fetch-cudnn-frontend")
  return()
endif()
message(STATUS "Fused attention uses the cudnn-frontend in ${CUDNN_FRONTEND_INCLUDE_DIR}")
enable_language(CXX)
require_recent_compiler(CXX CXX)
set(fused worker/device/cuda/fused)
target_sources(explaunch_cuda PRIVATE ${fused}/plans.c ${fused}/frontend.cpp)
target_include_directories(explaunch_cuda SYSTEM PRIVATE ${CUDNN_FRONTEND_INCLUDE_DIR})
target_link_libraries(explaunch_cuda PRIVATE CUDA::nvrtc)
target_compile_definitions(explaunch_cuda PRIVATE XL_HAS_CUDNN_FRONTEND
                           CUDNN_FRONTEND_SKIP_JSON_LIB)
set_target_properties(explaunch_cuda PROPERTIES CXX_VISIBILITY_PRESET hidden)
# It runs only until the step is captured, and takes far longer to compile at -O3.
set_source_files_properties(${fused}/frontend.cpp PROPERTIES COMPILE_OPTIONS "-O1;-Wall;-Wextra")

# The system's libstdc++ is often older than the compiler's.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ HAS_STATIC_LIBSTDCXX)
if(HAS_STATIC_LIBSTDCXX)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/cuda_module.map)
  target_link_options(explaunch_cuda PRIVATE -static-libstdc++ LINKER:--version-script=${exports})
  set_target_properties(explaunch_cuda PROPERTIES LINK_DEPENDS ${exports})
  # These would put the library of nvcc's host compiler before that of the one that links.
  list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")
endif()
