# `cmake --install`. The program finds the CUDA module beside itself, so the two share a folder and
# bin/ gets a relative link. The installed tree can be moved.

install(TARGETS explaunch DESTINATION libexec/explaunch)
set_target_properties(explaunch PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(TARGET explaunch_cuda)
  install(TARGETS explaunch_cuda DESTINATION libexec/explaunch)
  set_target_properties(explaunch_cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                        INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()

file(CREATE_LINK ../libexec/explaunch/explaunch ${PROJECT_BINARY_DIR}/installed_link SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/installed_link DESTINATION bin RENAME explaunch)
install(FILES ${PROJECT_BINARY_DIR}/include/explaunch.h DESTINATION include)
