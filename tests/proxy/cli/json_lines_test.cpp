#include "proxy/cli/json_lines.hpp"

#include <gmock/gmock.h>

#include <fstream>

#include "proxy/cli/command.hpp"
#include "tests/support/temp_folder.hpp"

namespace picket::cli {
namespace {

/// The objects, one after the other, or else the error.
std::string read_lines_at(const std::string& path) try {
  std::string objects;
  read_json_lines(path, [&](const ExactJson& object, std::size_t /*line*/) {
    objects += object.dump();
    return object.member("bad") ? std::optional<std::string>("it says so") : std::nullopt;
  });
  return objects;
} catch (const UsageError& error) {
  return error.what();
}

std::string read_lines_of(const std::string& content) {
  const test::TempFolder folder;
  std::ofstream(folder.path() / "file", std::ios::binary) << content;
  return read_lines_at(folder.path() / "file");
}

TEST(JsonLines, AFileAsEditorsSaveItReadsLikeACleanOne) {
  for (const char* const content :
       {"{\"a\":1}\n{\"b\":2}\n", "{\"a\":1}\n{\"b\":2}", "{\"a\":1}\r\n{\"b\":2}\r\n",
        "\xef\xbb\xbf{\"a\":1}\n{\"b\":2}\n",
        "\xef\xbb\xbf\r\n{\"a\":1}\n \t\n\n {\"b\":2} \n\n"}) {
    EXPECT_EQ(read_lines_of(content), R"({"a":1}{"b":2})") << content;
  }
  EXPECT_EQ(read_lines_of(""), "");
}

TEST(JsonLines, ABadLineIsNamedByItsNumber) {
  using testing::HasSubstr;
  EXPECT_THAT(read_lines_of("{}\n\n{\"a\":\n"), HasSubstr("file:3: invalid JSON"));
  EXPECT_THAT(read_lines_of("{}\n[{}]"), HasSubstr("file:2: each line must be one JSON object"));
  EXPECT_THAT(read_lines_of("{}\r\n{\"bad\":1}\r\n"), HasSubstr("file:2: it says so"));
  EXPECT_THAT(read_lines_of("{}\n" + std::string(2 * mib, 'x')),
              HasSubstr("file:2: the line is longer than 1MiB"));
}

TEST(JsonLines, AFileThatCannotBeReadIsNoEmptyFile) {
  const test::TempFolder folder;
  EXPECT_THAT(read_lines_at(folder.path() / "none"), testing::HasSubstr("No such file"));
  EXPECT_THAT(read_lines_at(folder.path()), testing::HasSubstr("Is a directory"));
}

}  // namespace
}  // namespace picket::cli
