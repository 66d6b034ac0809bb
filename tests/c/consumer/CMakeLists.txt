# A project that has no C++ of its own.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES ${LANGUAGE})
find_package(reprosum 0.1 REQUIRED)
add_executable(consumer ${SOURCE})
string(TOLOWER ${LANGUAGE} part)
target_link_libraries(consumer PRIVATE reprosum::${part})
