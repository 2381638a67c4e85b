# Builds autoencoder.so against an installed explaunch.
cmake_minimum_required(VERSION 3.22...4.4)
project(autoencoder C)

find_package(explaunch 0.3 REQUIRED)
add_library(autoencoder MODULE autoencoder.c)
target_link_libraries(autoencoder PRIVATE explaunch::plugin)
set_target_properties(autoencoder PROPERTIES PREFIX "")
