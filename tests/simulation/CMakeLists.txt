add_executable(simulate agenda.cpp connection.cpp lone.cpp main.cpp node.cpp operator.cpp planted.cpp
               process.cpp run.cpp server.cpp ../support/disk.cpp)
batch_sources(simulate)
set_source_files_properties(planted.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(simulate PRIVATE picket_proxy SQLite::SQLite3)

# The tests run the program, so that its planted faults stay out of their own binary.
target_sources(unit_tests PRIVATE simulation_test.cpp)
set_source_files_properties(simulation_test.cpp TARGET_DIRECTORY unit_tests PROPERTIES
  COMPILE_DEFINITIONS "PICKET_SIMULATE=\"${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/simulate\"")
add_dependencies(unit_tests simulate)

# planted.cpp stands in for these files, which must therefore be objects of their own.
set_source_files_properties("${PROJECT_SOURCE_DIR}/policy/state/doubt.cpp"
  "${PROJECT_SOURCE_DIR}/policy/state/fencing.cpp"
  TARGET_DIRECTORY picket_policy PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
