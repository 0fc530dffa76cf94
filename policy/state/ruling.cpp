#include "policy/state/ruling.hpp"

namespace picket {
namespace {

/// FNV-1a. Nodes lock topics and tell each other of them, so all builds must agree, which std::hash
/// does not promise.
Topic hash(char kind, std::string_view text) {
  constexpr std::uint64_t prime = 0x100000001b3;
  std::uint64_t value = (0xcbf29ce484222325 ^ static_cast<unsigned char>(kind)) * prime;
  for (const char c : text) {
    value = (value ^ static_cast<unsigned char>(c)) * prime;
  }
  return Topic{value};
}

}  // namespace

Topic topic_of(const FenceName& fence) { return hash('f', fence.text); }
Topic topic_of(OperationId operation) { return Topic{static_cast<std::uint64_t>(operation)}; }
Topic topic_of(const Digest& key) { return Topic{static_cast<std::uint64_t>(key.brief())}; }

Topic topic_of_pool(std::string_view pool) { return hash('p', pool); }

Topic line_of(Topic topic, std::string_view terms) {
  return hash('l', std::to_string(static_cast<std::uint64_t>(topic)) + ' ' + std::string(terms));
}

}  // namespace picket
