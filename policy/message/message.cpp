#include "policy/message/message.hpp"

#include <array>
#include <tuple>

#include "policy/base/invariant.hpp"
#include "policy/base/sort_unique.hpp"

namespace picket {
namespace {

constexpr auto hop_by_hop = std::to_array<std::string_view>(
    {"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
     "TE", "Transfer-Encoding", "Upgrade"});

}  // namespace

bool is_header_value(std::string_view value) {
  return std::ranges::none_of(value.substr(count_plain(value)), [](char c) {
    return (static_cast<unsigned char>(c) < ' ' && c != '\t') || c == '\x7f';
  });
}

void Headers::start_with(std::string_view head) {
  invariant(text_.size() == 0, "parsed fields come first");
  reserve(head.size() + 128);
  text_.append(head);
}

void Headers::add(std::string_view name, std::string_view value) {
  invariant(
      value.find('\n') == std::string_view::npos && value.find('\r') == std::string_view::npos,
      "a header's value is one line");
  add_trusted(name, value);
}

bool Headers::try_add(std::string_view name, std::string_view value) {
  if (!is_header_value(value)) {
    return false;
  }
  add_trusted(name, value);
  return true;
}

void Headers::add_all_but(std::string_view name, const Headers& other) {
  for (Line line : other.lines_) {
    if (!other.is_named(line, name)) {
      line.start += static_cast<std::uint32_t>(text_.size());
      lines_.push_back(line);
    }
  }
  repeated_bits_ |= other.repeated_bits_ | (name_bits_ & other.name_bits_);
  name_bits_ |= other.name_bits_;
  text_.append(other.text_.view());
}

void Headers::set(std::string_view name, std::string_view value) {
  remove(name);
  add(name, value);
}

void Headers::erase(std::string_view name) {
  std::erase_if(lines_, [&](const Line& line) { return is_named(line, name); });
}

void Headers::replace(std::size_t index, const std::string& value) {
  add(std::string(field(lines_[index]).name), value);
  lines_[index] = lines_.back();
  lines_.pop_back();
}

const Headers::Line* Headers::find(std::string_view name) const {
  for (const Line& line : lines_) {
    if (is_named(line, name)) {
      return &line;
    }
  }
  return nullptr;
}

std::vector<std::string_view> Headers::find_all(std::string_view name) const {
  std::vector<std::string_view> found;
  for (const Line& line : lines_) {
    if (is_named(line, name)) {
      found.push_back(field(line).value);
    }
  }
  return found;
}

template <class Take>
void Headers::for_each_element(std::string_view name, Take take) const {
  for (const Line& line : lines_) {
    for (std::string_view rest = is_named(line, name) ? field(line).value : ""; !rest.empty();) {
      const auto [element, later] = cut(rest, ',');
      if (const std::string_view trimmed = trim(element); !trimmed.empty()) {
        take(trimmed);
      }
      rest = later;
    }
  }
}

std::vector<std::string_view> Headers::elements(std::string_view name) const {
  std::vector<std::string_view> found;
  for_each_element(name, [&](std::string_view element) { found.push_back(element); });
  return found;
}

std::vector<std::string> Headers::names_where(bool (*test)(std::string_view name)) const {
  std::vector<std::string> names;
  for (const Line& line : lines_) {
    if (test(field(line).name)) {
      names.push_back(lowercase(field(line).name));
    }
  }
  sort_unique(names);
  return names;
}

bool Headers::finds(std::string_view name, std::string_view element) const {
  bool is_found = false;
  for_each_element(name, [&](std::string_view each) { is_found |= iequals(each, element); });
  return is_found;
}

std::vector<std::string_view> Headers::codings() const {
  std::vector<std::string_view> named = list("Content-Encoding");
  std::erase_if(named, [](std::string_view coding) { return iequals(coding, "identity"); });
  return named;
}

std::string Headers::media_type() const {
  return lowercase(trim(cut(get("Content-Type").value_or(""), ';').first));
}

bool Headers::operator==(const Headers& other) const {
  return std::ranges::equal(lines_, other.lines_, [&](const Line& own, const Line& its) {
    return field(own) == other.field(its);
  });
}

void Headers::reserve(std::size_t bytes) {
  text_.reserve(bytes);
  lines_.reserve(16);
}

void Headers::append_to(Bytes& out) const {
  std::size_t start = 0;
  std::size_t end = 0;
  for (const Line& line : lines_) {
    if (line.start != end) {
      out.append(text_.view().substr(start, end - start));
      start = line.start;
    }
    end = std::size_t{line.start} + line.name_size + line.value_size + 4;
  }
  out.append(text_.view().substr(start, end - start));
}

Response make_response(unsigned status, std::string_view media_type, std::string body) {
  Response response{.head = {.status = status}, .body = std::move(body)};
  response.head.headers.add("Content-Type", media_type);
  return response;
}

bool is_hop_by_hop(std::string_view name) {
  return is_one_of(name, hop_by_hop) || iequals(name, "Trailer");
}

void remove_hop_by_hop(Headers& headers) {
  // Removing a field leaves the text of all fields in place, so these views stay valid.
  if (headers.only("Connection") != "keep-alive") {
    for (const std::string_view name : headers.list("Connection")) {
      headers.remove(name);
    }
  }
  // Written out, so that each name's bit in the filter is a constant.
  std::apply([&](auto... names) { (headers.remove(names), ...); }, hop_by_hop);
}

}  // namespace picket
