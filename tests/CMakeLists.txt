# The unit tests: one program, and one ctest entry for each of its groups.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE components PkgConfig::CMOCKA)
target_compile_options(unit_tests PRIVATE -O1)
# The CUDA module is loaded from beside the program, and calls back into it.
set_target_properties(unit_tests PROPERTIES ENABLE_EXPORTS ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

function(add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT
                       "HWLOC_COMPONENTS=-gl;OMP_WAIT_POLICY=passive;${test_ENVIRONMENT}")
endfunction()

foreach(group gradients equivalence cuda attention cuda_attention
              coverage placement numbers batching memory_plan savings buckets diagnosis
              config options sampling tables transforms tasks updates
              random_gradients random_equivalence)
  add_unit_test(${group} COMMAND unit_tests ${group})
endforeach()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(group gradients equivalence attention)
    add_unit_test(${group}_avx2 COMMAND unit_tests ${group}
                  ENVIRONMENT EXPLAUNCH_MAX_CPU_ISA=avx2 DNNL_MAX_CPU_ISA=AVX2)
    add_unit_test(${group}_baseline COMMAND unit_tests ${group}
                  ENVIRONMENT EXPLAUNCH_MAX_CPU_ISA=baseline)
  endforeach()
endif()

foreach(ranks 2 3 5)
  add_unit_test(reducer_${ranks}_ranks
                COMMAND ${MPIEXEC_EXECUTABLE} -np ${ranks} --oversubscribe --bind-to none
                        $<TARGET_FILE:unit_tests> reducer
                ENVIRONMENT OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
                            OMPI_MCA_mpi_yield_when_idle=1)
endforeach()

# For the comparisons with Hugging Face's tokenizers and torchvision's transforms.
foreach(driver print_tokens transform_images)
  add_executable(${driver} parity/${driver}.c)
  target_link_libraries(${driver} PRIVATE components)
  set_target_properties(${driver} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

# For `ci/bench update`.
add_executable(time_update bench/time_update.c)
target_link_libraries(time_update PRIVATE components)
set_target_properties(time_update PROPERTIES ENABLE_EXPORTS ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The tests build these plugins against the installed header. The target is for clang-tidy.
file(GLOB plugins CONFIGURE_DEPENDS plugins/*.c ${PROJECT_SOURCE_DIR}/examples/*/*.c)
add_library(plugin_sources OBJECT EXCLUDE_FROM_ALL ${plugins})
target_include_directories(plugin_sources PRIVATE ${PROJECT_BINARY_DIR}/include ${PROJECT_SOURCE_DIR})

# ci/bench and ci/sanitize build these. This target is for clang-tidy too.
add_library(script_sources OBJECT EXCLUDE_FROM_ALL bench/peak.c sanitize/mpi_leaks.c)
target_link_libraries(script_sources PRIVATE OpenMP::OpenMP_C)

add_subdirectory(fuzz)
