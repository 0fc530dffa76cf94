# Every rule, and no I/O: this library links nothing that could do any.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(picket_policy STATIC ${sources})
target_include_directories(picket_policy PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(picket_policy
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE Boost::json OpenSSL::Crypto PkgConfig::Codings pugixml::pugixml)
target_compile_options(picket_policy PRIVATE ${PICKET_INLINING})
batch_sources(picket_policy)
