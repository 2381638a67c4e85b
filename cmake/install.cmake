# `cmake --install`. No installed file names the prefix, so the tree can be moved.

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)

function(install_link path target)
  get_filename_component(folder ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links/${folder})
  file(CREATE_LINK ${target} ${PROJECT_BINARY_DIR}/links/${path} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/links/${path} DESTINATION ${folder})
endfunction()

# The program finds its modules beside itself. They are installed as built, and so find libraries
# from a module system or a private prefix. install(TARGETS) would end the built program's search
# path in an empty entry, which the loader takes for the working directory.
install(PROGRAMS $<TARGET_FILE:explaunch> DESTINATION libexec/explaunch)
install(FILES $<TARGET_FILE:explaunch_http> worker/loggers/wandb/wandb_bridge.py
        DESTINATION libexec/explaunch)
install_link(bin/explaunch ../libexec/explaunch/explaunch)
if(TARGET explaunch_cuda)
  install(FILES $<TARGET_FILE:explaunch_cuda> DESTINATION libexec/explaunch COMPONENT cuda)
endif()

# For plugins. They link with nothing of ours: the program that loads one has its functions.
install(FILES ${PROJECT_BINARY_DIR}/include/explaunch.h DESTINATION include)
configure_file(packaging/explaunch.pc.in explaunch.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/explaunch.pc DESTINATION share/pkgconfig)

add_library(plugin INTERFACE)
target_link_libraries(plugin INTERFACE m)
install(TARGETS plugin EXPORT explaunch INCLUDES DESTINATION include)
install(EXPORT explaunch NAMESPACE explaunch:: FILE explaunch-config.cmake
        DESTINATION share/cmake/explaunch)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(explaunch-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/explaunch-config-version.cmake
        DESTINATION share/cmake/explaunch)

# The examples are not under share/doc, which containers often leave out.
install(DIRECTORY configs examples DESTINATION share/explaunch
        REGEX "/examples/[^/]+/(runs|build|[^/]+\\.so)$" EXCLUDE
        PATTERN *.sh PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                 WORLD_READ WORLD_EXECUTE)

# The manual keeps the repository's layout, so that its links hold.
file(GLOB pages CONFIGURE_DEPENDS *.md)
install(FILES ${pages} LICENSE DESTINATION share/doc/explaunch)
install(DIRECTORY docs DESTINATION share/doc/explaunch)
foreach(plugin every_kind host_transform journal meddler reader recipes sampler)
  install(FILES tests/plugins/${plugin}.c DESTINATION share/doc/explaunch/tests/plugins)
endforeach()
install_link(share/doc/explaunch/configs ../../explaunch/configs)
install_link(share/doc/explaunch/examples ../../explaunch/examples)

configure_file(packaging/explaunch.1.in explaunch.1 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/explaunch.1 DESTINATION share/man/man1)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions
        RENAME explaunch)
