# nvcc refuses a host compiler that is newer than itself, so it may need another than the program's.

function(try_nvcc host errors)
  set(source ${PROJECT_BINARY_DIR}/CMakeFiles/host_compiler.cu)
  file(WRITE ${source} "__global__ void kernel() {}\n")
  separate_arguments(flags UNIX_COMMAND "$ENV{CUDAFLAGS} ${CMAKE_CUDA_FLAGS}")
  if(host)
    list(APPEND flags -ccbin ${host})
  endif()
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} ${flags} -std=c++${CMAKE_CUDA_STANDARD} -c ${source}
                          -o ${source}.o
                  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(status EQUAL 0)
    set(${errors} "" PARENT_SCOPE)
  else()
    string(REGEX MATCH "[^\n]*(error|fatal)[^\n]*" first "${output}")
    set(${errors} "status ${status}: ${first}" PARENT_SCOPE)
  endif()
endfunction()

# Leaves the choice to the user, then to nvcc, and then takes the newest g++ that nvcc accepts.
# If there is none, sets the variable `refusal` to why.
function(choose_cuda_host_compiler refusal)
  set(${refusal} "" PARENT_SCOPE)
  if(CMAKE_CUDA_HOST_COMPILER OR DEFINED ENV{CUDAHOSTCXX} OR
     EXISTS ${CMAKE_PLATFORM_INFO_DIR}/CMakeCUDACompiler.cmake)
    return()
  endif()
  try_nvcc("" first_errors)
  if(NOT first_errors)
    return()
  endif()
  foreach(name g++-15 g++-14 g++-13 g++-12 g++-11 /usr/bin/g++)
    unset(host)
    find_program(host ${name} NO_CACHE)
    if(host)
      try_nvcc(${host} errors)
      if(NOT errors)
        message(STATUS "nvcc refuses the default C++ compiler, and will use ${host}")
        set(CMAKE_CUDA_HOST_COMPILER ${host} CACHE FILEPATH "The C++ compiler that nvcc runs" FORCE)
        return()
      endif()
    endif()
  endforeach()
  string(CONCAT why "nvcc ${CUDAToolkit_VERSION} works with no C++ compiler here. Install an older "
         "g++ beside the newer, such as g++-13, or name one in CUDAHOSTCXX. nvcc ended with "
         "${first_errors}")
  set(${refusal} "${why}" PARENT_SCOPE)
endfunction()
