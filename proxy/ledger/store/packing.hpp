#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "policy/base/bytes.hpp"
#include "policy/base/digest.hpp"
#include "policy/base/time.hpp"
#include "policy/message/message.hpp"
#include "proxy/ledger/store/sql.hpp"

// How values become bytes:
//
//   integer, bool, enum   LEB128 of its 64 bits
//   Duration, Time        milliseconds (since 1970), as an integer
//   string                its length, then its bytes
//   Digest                a string of 32 bytes, or of none if all are zero
//   optional, vector      how many elements, then each
//   Headers               how many fields, then each name and value
//   Value                 0 for NULL, 1 and an integer, or 2 (text) or 3 (blob) and a string
//   struct                the members that its Layout lists, in that order

namespace picket::ledger {

/// Each struct has an overload `members(Layout<Record>, record)` that ties them.
template <class Record>
struct Layout {};

template <class T>
concept Number = std::integral<T> || std::is_enum_v<T>;

template <class T>
concept LaidOut = requires(T& record) { members(Layout<T>{}, record); };

class Packer {
 public:
  explicit Packer(Bytes& out) : out_(out) {}

  void put(Number auto value) {
    auto bits = static_cast<std::uint64_t>(value);
    if (bits < 0x80) {
      out_.push_back(static_cast<char>(bits));
    } else {
      put_long(bits);
    }
  }

  void put(Duration span) { put(span.count()); }
  void put(Time time) { put(time.time_since_epoch()); }
  void put(const Digest& digest) { put(digest == Digest{} ? "" : digest.view()); }

  void put(std::string_view text) {
    put(text.size());
    out_.append(text);
  }

  void put(const Headers& headers) {
    put(headers.size());
    for (std::size_t index = 0; index < headers.size(); ++index) {
      put(headers[index].name);
      put(headers[index].value);
    }
  }

  void put(std::monostate /*null*/) {}
  void put(Blob blob) { put(blob.bytes); }

  void put(const std::same_as<Value> auto& value) {
    put(value.index());
    std::visit([this](const auto& content) { this->put(content); }, value);
  }

  template <class T>
  void put(const std::optional<T>& maybe) {
    put(maybe.has_value());
    if (maybe) {
      put(*maybe);
    }
  }

  template <class T>
  void put(const std::vector<T>& elements) {
    put(elements.size());
    for (const T& element : elements) {
      put(element);
    }
  }

  template <LaidOut Record>
  void put(const Record& record) {
    std::apply([this](const auto&... each) { (this->put(each), ...); },
               members(Layout<Record>{}, record));
  }

 private:
  [[gnu::noinline]] void put_long(std::uint64_t bits) {
    std::array<char, 10> digits{};
    char* last = digits.data();
    for (; bits >= 0x80; bits >>= 7U) {
      *last++ = static_cast<char>(bits | 0x80U);
    }
    *last++ = static_cast<char>(bits);
    out_.append(std::string_view(digits.data(), last));
  }

  Bytes& out_;
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : bytes_(bytes) {}

  static void require(bool holds) {
    if (!holds) {
      throw StoreError("a record in the ledger is damaged");
    }
  }

  bool is_at_end() const { return bytes_.empty(); }
  std::size_t bytes_left() const { return bytes_.size(); }

  template <Number T>
  void get(T& value) {
    const std::uint64_t bits = integer();
    if constexpr (requires { spellings(value); }) {
      require(bits < spellings(value).size());
    }
    value = static_cast<T>(bits);
  }

  void get(Duration& span) { span = Duration(static_cast<std::int64_t>(integer())); }
  void get(Time& time) { time = from_ticks(static_cast<std::int64_t>(integer())); }
  void get(std::string& text) { text = string(); }

  void get(Digest& digest) {
    const std::string_view bytes = string();
    require(bytes.empty() || bytes.size() == digest.bytes.size());
    std::ranges::copy(bytes, digest.bytes.begin());
  }

  void get(Headers& headers) {
    headers.reserve(bytes_.size() + 128);
    for (std::size_t left = count(); left > 0; --left) {
      const std::string_view name = string();
      const std::string_view value = string();
      require(is_http_token(name) && is_header_value(value));
      headers.add(name, value);
    }
  }

  /// The value points into the bytes.
  void get(Value& value) {
    const std::uint64_t type = integer();
    require(type < std::variant_size_v<Value>);
    if (type < 2) {
      value = type == 0 ? Value() : Value(static_cast<std::int64_t>(integer()));
    } else {
      value = type == 2 ? Value(string()) : Value(Blob{string()});
    }
  }

  template <class T>
  void get(std::optional<T>& maybe) {
    if (integer() != 0) {
      get(maybe.emplace());
    }
  }

  template <class T>
  void get(std::vector<T>& elements) {
    for (std::size_t left = count(); left > 0; --left) {
      get(elements.emplace_back());
    }
  }

  template <LaidOut Record>
  void get(Record& record) {
    std::apply([this](auto&... each) { (this->get(each), ...); },
               members(Layout<Record>{}, record));
  }

 private:
  std::uint64_t integer() {
    std::uint64_t bits = 0;
    for (unsigned shift = 0;; shift += 7) {
      require(!bytes_.empty() && shift < 64);
      const std::uint64_t byte = static_cast<unsigned char>(bytes_.front());
      bytes_.remove_prefix(1);
      bits |= (byte & 0x7fU) << shift;
      if (byte < 0x80) {
        return bits;
      }
    }
  }

  std::size_t count() {
    const std::uint64_t number = integer();
    require(number <= bytes_.size());
    return number;
  }

  std::string_view string() {
    const std::size_t size = count();
    const std::string_view text = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
    return text;
  }

  std::string_view bytes_;
};

}  // namespace picket::ledger
