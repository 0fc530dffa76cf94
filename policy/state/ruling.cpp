#include "policy/state/ruling.hpp"

namespace picket {
namespace {

/// FNV-1a. Nodes tell each other of topics, so all builds must agree, which std::hash does not
/// promise.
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
Topic topic_of(const Digest& receipt_key) { return hash('r', receipt_key.view()); }

Topic topic_of_pool(std::string_view pool) { return hash('p', pool); }

}  // namespace picket
