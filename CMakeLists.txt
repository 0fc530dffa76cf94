cmake_minimum_required(VERSION 3.22)
project(picket VERSION 0.2.0 DESCRIPTION "A fencing-aware storage proxy" LANGUAGES CXX)

option(PICKET_TESTS "Build the tests" OFF)
option(PICKET_WERROR "Treat warnings as errors" OFF)
option(PICKET_BATCH "Compile sources in batches: quicker from cold, slower after an edit" ON)
set(PICKET_SANITIZE "" CACHE STRING "Sanitizers to build with, like address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}"
      CCACHE_NOHASHDIR=1 "${CCACHE}")
endif()

# Designated initialisers leave members out on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wnon-virtual-dtor
                    -Wno-missing-field-initializers -fstack-protector-strong -fno-plt)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # GCC bug 105329: false alarms in std::string
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND PICKET_BATCH)
  add_compile_options(-Wno-subobject-linkage)  # it takes each file of a batch for a header
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # By default its budget runs out before it has inlined the smallest functions of a string.
  set(PICKET_INLINING --param=inline-unit-growth=200 --param=max-inline-insns-auto=30)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND PICKET_SANITIZE STREQUAL "thread")
  add_compile_options(-Wno-tsan)  # about a fence inside Asio
endif()
if(PICKET_WERROR)
  add_compile_options(-Werror)
endif()
if(PICKET_SANITIZE)
  add_compile_options(-fsanitize=${PICKET_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${PICKET_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Codings REQUIRED IMPORTED_TARGET libbrotlidec libzstd zlib)
find_package(PostgreSQL 14 REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(SQLite3 3.37 REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)

# Most of a file's time goes into its headers, so each folder is compiled as one batch. The private
# names of its files must therefore differ.
function(batch_sources target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE OUTPUT_VARIABLE path)
    cmake_path(RELATIVE_PATH path)
    string(REGEX MATCH "^/(ledger/|policy/)?([^/]+/)?" folder "/${path}")
    string(MAKE_C_IDENTIFIER "${target}${folder}" batch)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${batch}")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${PICKET_BATCH} UNITY_BUILD_MODE GROUP)
endfunction()

add_subdirectory(policy)
add_subdirectory(proxy)
include(deploy/package.cmake)
if(PICKET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
