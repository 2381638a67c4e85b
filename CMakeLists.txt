cmake_minimum_required(VERSION 4.4)
project(explaunch VERSION 0.3.0 LANGUAGES C
        DESCRIPTION "Distributed training of neural networks from a YAML file")

option(EXPLAUNCH_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(EXPLAUNCH_CUDA AUTO CACHE STRING "Build the CUDA module: AUTO, ON or OFF")
option(BUILD_TESTING "Build the tests, which need cmocka" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(cmake/compilers.cmake)

find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET yaml-0.1 jansson>=2.13 libdeflate
                  libxxhash>=0.8 libpcre2-8 libutf8proc libjpeg spng libexif libarchive minizip)
# On its own, or the system's copy would be linked in place of one that comes with the MPI.
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.1)
# oneDNN's own CMake package demands OpenCL on Debian.
find_path(DNNL_INCLUDE_DIR dnnl.h REQUIRED)
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

# Debian's plain name is a link that installing another MPI may take over.
set(mpirun ${MPIEXEC_EXECUTABLE})
if(EXISTS ${mpirun}.openmpi)
  string(APPEND mpirun .openmpi)
endif()

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(settings SYSTEM INTERFACE ${DNNL_INCLUDE_DIR} ${RANDOM123_INCLUDE_DIR}
                           ${CSV_INCLUDE_DIR})
target_compile_definitions(settings INTERFACE _GNU_SOURCE XL_VERSION="${PROJECT_VERSION}"
                           XL_MPIRUN="${mpirun}")
# Functions that fill a descriptor's slot often ignore a parameter, rows leave fields zeroed, and
# snprintf is used to cut long text short.
target_compile_options(settings INTERFACE $<$<COMPILE_LANGUAGE:C>:
  -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror=unused-result
  -Wno-unused-parameter $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
  -Wno-missing-field-initializers -fno-math-errno -fno-strict-aliasing
  $<$<BOOL:${EXPLAUNCH_WARNINGS_AS_ERRORS}>:-Werror>>)
# Linkers differ in these defaults. With the first, LD_LIBRARY_PATH comes before the recorded folders.
target_link_options(settings INTERFACE LINKER:--enable-new-dtags,--as-needed)
target_link_libraries(settings INTERFACE PkgConfig::LIBRARIES PkgConfig::HWLOC m)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.c collectives/*.c worker/*.c launcher/*.c)
list(FILTER sources EXCLUDE REGEX "/device/cuda/|/nccl_reducer.c$|/cpu/(winograd_)?kernels.c$|/curl.c$|/main.c$")
add_library(components OBJECT ${sources})
target_link_libraries(components PUBLIC settings MPI::MPI_C OpenMP::OpenMP_C ${DNNL_LIBRARY}
                      ${CSV_LIBRARY} ${CMAKE_DL_LIBS})
# libc has iconv, but a prefix such as conda's may hide its header behind that of GNU's library.
find_library(ICONV_LIBRARY iconv)
if(ICONV_LIBRARY)
  target_link_libraries(components PUBLIC ${ICONV_LIBRARY})
endif()
# Transforms give the same bits whichever instruction set runs them.
file(GLOB transform_sources worker/data/transforms/*.c)
set_source_files_properties(${transform_sources} PROPERTIES COMPILE_OPTIONS
                            "-ffp-contract=off;-fno-trapping-math")

# The kernels are built for each instruction set, and the program picks one when it starts.
function(add_cpu_kernels set)
  foreach(source kernels winograd_kernels)
    add_library(${source}_${set} STATIC worker/device/cpu/${source}.c)
    target_compile_definitions(${source}_${set} PRIVATE XL_INSTRUCTION_SET=${set})
    target_compile_options(${source}_${set} PRIVATE -ffp-contract=fast ${ARGN})
    target_link_libraries(${source}_${set} PRIVATE settings)
    target_link_libraries(components PUBLIC ${source}_${set})
  endforeach()
  # clang-tidy takes minutes over each copy. The other file shows it what differs between the sets.
  if(NOT set STREQUAL baseline)
    set_target_properties(kernels_${set} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()
add_cpu_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_cpu_kernels(avx2 -mavx2 -mfma -mbmi2)
  add_cpu_kernels(avx512 -mavx512bw -mavx512dq -mavx512vl -mfma -mbmi2 -mprefer-vector-width=512)
endif()

add_executable(explaunch launcher/main.c)
target_link_libraries(explaunch PRIVATE components)
set_target_properties(explaunch PROPERTIES ENABLE_EXPORTS ON) # plugins and the CUDA module call back

include(cmake/cuda.cmake)
include(cmake/loggers.cmake)
include(cmake/plugin_header.cmake)
include(cmake/install.cmake)
include(cmake/package.cmake)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
