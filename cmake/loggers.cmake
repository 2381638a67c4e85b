# The loggers' libraries, and what they load from beside the program.

pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal) # for TensorBoard's CRC-32C
target_link_libraries(components PUBLIC PkgConfig::ISAL)

# libcurl and the libraries that it brings along would slow the start of every command.
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.66)
add_library(explaunch_http MODULE worker/loggers/http/curl.c)
target_link_libraries(explaunch_http PRIVATE settings PkgConfig::CURL)
add_dependencies(explaunch explaunch_http)

configure_file(worker/loggers/wandb/wandb_bridge.py wandb_bridge.py COPYONLY)
