find_package(GTest CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS policy/*.cpp proxy/*.cpp support/*.cpp)
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp fuzz/targets/*.cpp)
set_source_files_properties(fuzz/corpus_test.cpp PROPERTIES
  COMPILE_DEFINITIONS "PICKET_CORPUS=\"${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus\"")
set_source_files_properties(proxy/ledger/sqlite/power_loss_test.cpp PROPERTIES
  COMPILE_DEFINITIONS "PICKET_RELEASES=\"${CMAKE_CURRENT_SOURCE_DIR}/e2e/releases\"")
add_executable(unit_tests ${sources} ${fuzz_sources})
target_link_libraries(unit_tests PRIVATE picket_proxy PkgConfig::Codings SQLite::SQLite3
                      GTest::gmock GTest::gtest_main)
# Optimising the tests' own code would double their build time, and test nothing more.
target_compile_options(unit_tests PRIVATE -O0)
batch_sources(unit_tests)
add_test(NAME unit_tests COMMAND unit_tests)

add_subdirectory(simulation)
