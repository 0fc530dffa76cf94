#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <source_location>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace picket::test {

/// An input and the words that it should give. A row that fails is reported at its own line.
template <class Input>
struct Row {
  Row(Input its_input, std::string_view words,
      std::source_location line = std::source_location::current())
      : input(std::move(its_input)), expected(words), where(line) {}

  Input input;
  std::string_view expected;
  std::source_location where;
};

/// Rows may hold views of temporaries, since those last until the call returns.
template <class Input = std::string_view, class Function>
void expect_rows(Function function, std::initializer_list<Row<std::type_identity_t<Input>>> rows) {
  for (const Row<Input>& row : rows) {
    const testing::ScopedTrace trace(row.where.file_name(), static_cast<int>(row.where.line()),
                                     "this row");
    EXPECT_EQ(std::string(function(row.input)), std::string(row.expected));
  }
}

/// Adds a word to a list that is parted by spaces.
inline void add_word(std::string& words, std::string_view word) {
  words.append(words.empty() ? "" : " ").append(word);
}

}  // namespace picket::test
