# embed_assets(TARGET PART FOLDER) puts the files of PART/FOLDER into the program. It defines
# asset() and asset_names() in the namespace picket::PART.
function(embed_assets target part folder)
  file(GLOB files CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/${part}/${folder}/*")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(text "#include <string_view>\n#include <vector>\n\nnamespace picket::${part} {\n")
  string(APPEND text "using namespace std::string_view_literals;\n\n")
  string(APPEND text "std::string_view asset(std::string_view name) {\n")
  foreach(file IN LISTS files)
    get_filename_component(name "${file}" NAME)
    file(READ "${file}" bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND text "  if (name == \"${name}\") return \"${bytes}\"sv;\n")
    string(APPEND names "\"${name}\"sv, ")
  endforeach()
  string(APPEND text "  return {};\n}\n\n")
  string(APPEND text "std::vector<std::string_view> asset_names() { return {${names}}; }\n}\n")

  set(output "${CMAKE_CURRENT_BINARY_DIR}/${part}/assets.cpp")
  file(CONFIGURE OUTPUT "${output}" CONTENT "${text}" @ONLY)
  target_sources(${target} PRIVATE "${output}")
  set_source_files_properties("${output}" PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -Wno-overlength-strings)
endfunction()
