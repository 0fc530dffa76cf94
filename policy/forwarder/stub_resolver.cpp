// The messages are those of RFC 1035, section 4.1.

#include "policy/forwarder/stub_resolver.hpp"

#include "policy/base/text.hpp"
#include "policy/forwarder/ipv4.hpp"

namespace picket {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t dns_header_size = 12;
constexpr std::string_view type_a_class_in = "\0\1\0\1"sv;

enum class DnsCode : std::uint8_t { ok, malformed, failure, no_such_name };

struct DnsQuestion {
  std::string_view bytes;
  std::string name;
  bool is_host_name = true;
};

/// `text` is what follows the header. A query's only question has nothing to point back to.
std::optional<DnsQuestion> read_question(std::string_view text) {
  constexpr std::size_t longest_label = 63;
  constexpr std::size_t longest_name = 254;
  DnsQuestion question;
  std::size_t at = 0;
  while (at < text.size() && text[at] != 0) {
    const std::size_t size = static_cast<unsigned char>(text[at]);
    if (size > longest_label || at + 1 + size > longest_name) {
      return std::nullopt;
    }
    const std::string label = lowercase(text.substr(at + 1, size));
    question.is_host_name =
        question.is_host_name &&
        label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos;
    question.name.append(at == 0 ? "" : ".").append(label);
    at += 1 + size;
  }
  const std::size_t size = at + 1 + type_a_class_in.size();
  if (size > text.size()) {
    return std::nullopt;
  }
  question.bytes = text.substr(0, size);
  question.is_host_name = question.is_host_name && at > 0;
  return question;
}

std::string dns_reply(std::string_view query, DnsCode code, std::string_view question = {},
                      std::optional<std::uint32_t> address = {}) {
  std::string reply(query.substr(0, 2));
  // An authoritative answer with the query's opcode and RD bit, from a server that recurses.
  reply += static_cast<char>(0x84U | (static_cast<unsigned char>(query[2]) & 0x79U));
  reply += static_cast<char>(0x80U | static_cast<unsigned>(code));
  reply.append(question.empty() ? "\0\0"sv : "\0\1"sv).append(address ? "\0\1"sv : "\0\0"sv);
  reply.append(4, '\0').append(question);
  if (address) {
    // The question's name, its type and class, an hour to live, and four bytes.
    reply.append("\xc0\x0c"sv).append(type_a_class_in).append("\0\0\x0e\x10\0\4"sv);
    for (const unsigned shift : {24U, 16U, 8U, 0U}) {
      reply += static_cast<char>(*address >> shift);
    }
  }
  return reply;
}

}  // namespace

std::optional<std::string> StubResolver::answer(std::string_view query) {
  if (query.size() < dns_header_size || (static_cast<unsigned char>(query[2]) & 0x80U) != 0) {
    return std::nullopt;
  }
  const auto question = read_question(query.substr(dns_header_size));
  if (!question || (static_cast<unsigned char>(query[2]) & 0x78U) != 0 ||
      query.substr(4, 2) != "\0\1"sv) {
    return dns_reply(query, DnsCode::malformed);
  }
  if (!question->is_host_name) {
    return dns_reply(query, DnsCode::no_such_name, question->bytes);
  }
  if (!question->bytes.ends_with(type_a_class_in)) {
    return dns_reply(query, DnsCode::ok, question->bytes);
  }
  const auto address = address_for(question->name);
  return dns_reply(query, address ? DnsCode::ok : DnsCode::failure, question->bytes, address);
}

std::optional<std::uint32_t> StubResolver::address_for(const std::string& name) {
  if (name == "localhost") {
    return parse_ipv4("127.0.0.1");
  }
  if (names_.size() == most_names && !addresses_.contains(name)) {
    return std::nullopt;
  }
  const auto [found, is_new] =
      addresses_.try_emplace(name, own_address + 1 + static_cast<std::uint32_t>(names_.size()));
  if (is_new) {
    names_.push_back(&found->first);
  }
  return found->second;
}

std::string StubResolver::host_at(std::string_view address) const {
  const std::uint32_t index = parse_ipv4(address).value_or(0) - own_address - 1;
  return index < names_.size() ? *names_[index] : std::string(address);
}

}  // namespace picket
