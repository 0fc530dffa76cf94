// The fuzz targets. Each takes any bytes, and throws if a property of its parsers does not hold.
#pragma once

#include <array>
#include <string_view>

namespace picket::fuzz {

void check_wire(std::string_view input);
void check_path(std::string_view input);
void check_template(std::string_view input);
void check_condition(std::string_view input);
void check_key(std::string_view input);
void check_body(std::string_view input);
void check_s3(std::string_view input);
void check_mcp(std::string_view input);
void check_stdio(std::string_view input);
void check_graphql(std::string_view input);
void check_host(std::string_view input);
void check_dns(std::string_view input);
void check_record(std::string_view input);

struct FuzzTarget {
  std::string_view name;  // also of its folder in corpus/
  void (*check)(std::string_view input);
};

inline constexpr auto targets = std::to_array<FuzzTarget>({
    {"wire", check_wire},
    {"path", check_path},
    {"template", check_template},
    {"condition", check_condition},
    {"key", check_key},
    {"body", check_body},
    {"s3", check_s3},
    {"mcp", check_mcp},
    {"stdio", check_stdio},
    {"graphql", check_graphql},
    {"host", check_host},
    {"dns", check_dns},
    {"record", check_record},
});

}  // namespace picket::fuzz
