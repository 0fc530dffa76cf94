file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources "${CMAKE_CURRENT_SOURCE_DIR}/cli/main.cpp")

add_library(picket_proxy STATIC ${sources})
target_link_libraries(picket_proxy
  PUBLIC picket_policy Threads::Threads
  PRIVATE Boost::headers Boost::url CLI11::CLI11 OpenSSL::SSL
          PostgreSQL::PostgreSQL SQLite::SQLite3 tomlplusplus::tomlplusplus)
set_source_files_properties(cli/parser.cpp PROPERTIES COMPILE_DEFINITIONS "PICKET_VERSION=\"${PROJECT_VERSION}\"")

target_compile_options(picket_proxy PRIVATE ${PICKET_INLINING})
batch_sources(picket_proxy)

include(embed.cmake)
embed_assets(picket_proxy api assets)
embed_assets(picket_proxy config presets)

add_executable(picket cli/main.cpp)
target_link_libraries(picket PRIVATE picket_proxy)

# Optional: it saves about a tenth of a request's CPU. A sanitizer brings its own allocator.
find_library(MIMALLOC mimalloc)
if(MIMALLOC AND NOT PICKET_SANITIZE)
  target_link_libraries(picket PRIVATE -Wl,--push-state,--no-as-needed "${MIMALLOC}" -Wl,--pop-state)
endif()
