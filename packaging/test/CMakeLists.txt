cmake_minimum_required(VERSION 3.19)
project(consumer C)

foreach(unsuitable IN ITEMS 1.54 2.0 1.40...<1.53)
  find_package(libuv ${unsuitable} CONFIG QUIET PATHS "${package}" NO_DEFAULT_PATH)
  if(libuv_FOUND)
    message(FATAL_ERROR "libuv ${libuv_VERSION} was taken for ${unsuitable}")
  endif()
endforeach()

find_package(libuv 1.44 CONFIG REQUIRED HINTS "${package}")
find_package(libuv 1.53.0 EXACT CONFIG REQUIRED)

add_executable(shared consumer.c)
target_link_libraries(shared PRIVATE libuv::uv)

add_executable(static consumer.c)
target_link_libraries(static PRIVATE libuv::uv_a)
