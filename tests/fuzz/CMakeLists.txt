# One libFuzzer program for each fuzz_*.c. ci/fuzz builds and runs them.

option(EXPLAUNCH_FUZZ "Instrument the code for libFuzzer, and add the target `fuzzers`" OFF)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
add_library(fuzz_support OBJECT EXCLUDE_FROM_ALL support.c product.c mutators.c)
target_link_libraries(fuzz_support PUBLIC components)

if(NOT EXPLAUNCH_FUZZ)
  # For clang-tidy.
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${targets})
  target_link_libraries(fuzz_sources PRIVATE components)
  return()
endif()

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(components PUBLIC -O1 -gline-tables-only -fno-omit-frame-pointer
                       ${sanitizers} -fsanitize=fuzzer-no-link -Wno-pass-failed)
target_compile_definitions(components PUBLIC XL_REDZONE=64)
# The kernels, which parse nothing, stay as they are. support.c says why it wraps a call.
target_link_options(fuzz_support PUBLIC ${sanitizers} -fsanitize=fuzzer
                    LINKER:--wrap=xl_check_memory)

add_custom_target(fuzzers)
foreach(source ${targets})
  get_filename_component(target ${source} NAME_WE)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE fuzz_support components)
  add_dependencies(fuzzers ${target})
endforeach()
