# A project of its own, so that clang instruments the parsers and builds nothing else.
cmake_minimum_required(VERSION 3.22)
project(picket_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
find_package(fmt CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Codings REQUIRED IMPORTED_TARGET libbrotlidec libzstd zlib)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_package(pugixml CONFIG REQUIRED)

cmake_path(SET root NORMALIZE "${PROJECT_SOURCE_DIR}/../../..")
include_directories("${root}")
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined
                    -fno-sanitize-recover=all)
link_libraries(Boost::json fmt::fmt OpenSSL::Crypto
               PkgConfig::Codings pugixml::pugixml nlohmann_json::nlohmann_json)

file(GLOB_RECURSE parsers CONFIGURE_DEPENDS "${root}/policy/*.cpp")
foreach(name http/framing http/head ledger/store/codec)
  list(APPEND parsers "${root}/proxy/${name}.cpp")
endforeach()
# Only picket's own code guides the search, and counts as coverage.
add_library(parsers STATIC ${parsers})
target_compile_options(parsers PRIVATE -fsanitize=fuzzer-no-link)

file(GLOB targets CONFIGURE_DEPENDS ../targets/*.cpp)
add_executable(fuzz main.cpp ${targets})
target_link_libraries(fuzz PRIVATE parsers)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
