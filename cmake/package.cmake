# `cpack`: explaunch.deb, and explaunch-cuda.deb if the CUDA module is built.

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The explaunch project <maintainers@explaunch.invalid>" CACHE STRING
    "The maintainer that the packages name")
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/debian.cmake)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL program) # left to itself, CPack ignores the settings of a lone component
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME explaunch)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS dataset-fashion-mnist) # for the examples
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS "explaunch-cuda, bash-completion, python3")
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION
"explaunch trains on any number of MPI ranks, with the names and the
arithmetic of PyTorch. This package trains on CPUs, and has the manual,
examples and the header for plugins.")

if(TARGET explaunch_cuda)
  list(APPEND CPACK_COMPONENTS_ALL cuda)
  set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "explaunch (= ${PROJECT_VERSION})")
  # NVIDIA's names for them. Clusters often have these libraries from elsewhere than apt.
  set(major ${CUDAToolkit_VERSION_MAJOR})
  set(release ${major}-${CUDAToolkit_VERSION_MINOR})
  string(JOIN ", " CPACK_DEBIAN_CUDA_PACKAGE_RECOMMENDS cuda-cudart-${release}
         cuda-nvrtc-${release} libcublas-${release} libcudnn9-cuda-${major} libnccl2)
  set(CPACK_DEBIAN_CUDA_DESCRIPTION
"This module lets explaunch train on NVIDIA GPUs. It needs the driver, and
the libraries of CUDA ${major}, cuDNN and NCCL where the loader finds them.")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${toolkit_libraries})
  foreach(library ${CUDNN_LIBRARY} ${NCCL_LIBRARY})
    get_filename_component(folder ${library} DIRECTORY)
    list(APPEND CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${folder})
  endforeach()
endif()

include(CPack)
