# CPack runs this on the staged trees, to make of them what Debian's policy asks for.

function(compress file)
  execute_process(COMMAND gzip -9 --no-name ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(finish_package component package)
  set(usr ${CPACK_TEMPORARY_DIRECTORY}/${component}/usr)
  file(GLOB binaries ${usr}/libexec/explaunch/explaunch ${usr}/libexec/explaunch/*.so)
  foreach(binary ${binaries})
    file(RPATH_REMOVE FILE ${binary}) # it names folders of the machine that built it
    execute_process(COMMAND strip --strip-unneeded --remove-section=.comment ${binary}
                    COMMAND_ERROR_IS_FATAL ANY)
  endforeach()

  set(doc ${usr}/share/doc/${package})
  string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
  foreach(name copyright changelog)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name}.in ${doc}/${name} @ONLY
                   NO_SOURCE_PERMISSIONS)
  endforeach()
  file(GLOB man_pages ${usr}/share/man/man1/*)
  foreach(file ${doc}/changelog ${man_pages})
    compress(${file})
  endforeach()
  execute_process(COMMAND chmod -R u=rwX,go=rX ${usr} COMMAND_ERROR_IS_FATAL ANY) # under any umask
endfunction()

finish_package(program explaunch)
if(CPACK_DEBIAN_CUDA_DESCRIPTION)
  finish_package(cuda explaunch-cuda)
endif()
