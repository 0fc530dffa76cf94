#include "proxy/gateway/identify.hpp"

#include <fmt/core.h>

#include "policy/routing/credential.hpp"
#include "proxy/net/offload.hpp"

namespace picket::gateway {
namespace {

using Application = Checked<std::optional<Applicant>>;

/// A body up to this size is hashed only when the fingerprint asks, which for JSON it does not.
constexpr std::uint64_t longest_unhashed = 32 * kib;

Refusal too_large(const Route& route) {
  return {Code::body_too_large,
          fmt::format("the body is over this path's max_body, {}", format_size(route.max_body))};
}

Async<std::optional<Refusal>> spool_body(Passage& passage, http::Exchange& client,
                                         std::uint64_t limit, bool may_have_key) {
  if (client.body().framing().length > limit) {
    co_return too_large(passage.route());
  }
  const bool is_short = client.body().framing().size().value_or(UINT64_MAX) <= longest_unhashed;
  const auto hasher = may_have_key && !is_short ? passage.protocol->make_hasher() : nullptr;
  while (!client.body().is_done()) {
    const auto piece = co_await client.read_body();
    if (!piece) {
      co_return piece.error();
    }
    // What has been read of an observed body cannot be put back, so all of it is read.
    if (passage.body.size() + piece->size() > limit && !passage.protocol->is_observed()) {
      co_return too_large(passage.route());
    }
    if (const auto error = passage.body.append(*piece)) {
      co_return Refusal(Code::overloaded, error->message);
    }
    if (hasher) {
      hasher->append(*piece);
    }
  }
  passage.has_whole_body = true;
  passage.body_digest = hasher ? std::optional(hasher->finish()) : std::nullopt;
  co_return std::nullopt;
}

/// Lets the rules look into the body, which is in memory only for as long as this lives.
class BodyView {
 public:
  explicit BodyView(Passage& passage) : passage_(passage) {}
  BodyView(const BodyView&) = delete;
  BodyView& operator=(const BodyView&) = delete;
  ~BodyView() { passage_.request.body = {}; }

  std::optional<Refusal> open() {
    const http::Spool& spool = passage_.body;
    if (std::exchange(is_open_, true)) {
      return std::nullopt;
    }
    const auto bytes =
        spool.size() <= RequestBody::max_visible ? spool.view(scratch_) : std::string_view();
    if (!bytes) {
      return Refusal(Code::overloaded, bytes.error().message);
    }
    passage_.request.body = {spool.size(), *bytes};
    return std::nullopt;
  }

 private:
  Passage& passage_;
  std::string scratch_;
  bool is_open_ = false;
};

std::optional<Refusal> read_intent(Passage& passage, BodyView& view) {
  if (auto refusal = passage.has_whole_body ? view.open() : std::nullopt) {
    return refusal;
  }
  auto intent = passage.protocol->identify();
  if (!intent) {
    return intent.error();
  }
  passage.intent = std::move(*intent);
  if (passage.intent.access == Access::open) {
    return std::nullopt;
  }
  const auto caller =
      identify_client(passage.request.head.headers, Access::required, passage.settings->secrets);
  return caller ? std::nullopt : std::optional(caller.error());
}

Digest digest_of_body(const Passage& passage) {
  if (passage.body_digest) {
    return *passage.body_digest;
  }
  const RequestBody& body = passage.request.body;
  invariant(body.bytes().size() == passage.body.size(), "a body that has no digest is in view");
  const auto hasher = passage.protocol->make_hasher();
  hasher->append(body.bytes());
  return hasher->finish();
}

Application apply(Passage& passage, BodyView& view) {
  const Intent& intent = passage.intent;
  if (!intent.needs_ledger()) {
    return std::nullopt;
  }
  if (passage.body.size() > passage.route().max_body) {
    return too_large(passage.route());
  }
  Applicant applicant{passage.route(), *passage.caller, intent, passage.request.head.method,
                      passage.request.place.path()};
  if (intent.key) {
    const bool needs_view = !passage.body_digest || passage.protocol->compares_by_value();
    if (auto refusal = needs_view ? view.open() : std::nullopt) {
      return *refusal;
    }
    applicant.fingerprint = passage.protocol->fingerprint([&] { return digest_of_body(passage); });
    const std::string credential = passage.protocol->credential();
    applicant.credential = conceal(credential, intent.key_hash);
    applicant.sender = std::hash<std::string>{}(credential) * 31 + intent.scope_hash;
  }
  return applicant;
}

/// For a request whose body is in the spool.
Application examine(Passage& passage, bool has_intent) {
  BodyView view(passage);
  if (auto refusal = has_intent ? std::nullopt : read_intent(passage, view)) {
    return *refusal;
  }
  return apply(passage, view);
}

}  // namespace

Async<Application> identify(Passage& passage, http::Exchange& client) {
  std::uint64_t limit = passage.route().max_body;
  const bool is_head_enough = !passage.protocol->reads_body();
  if (is_head_enough) {
    BodyView none(passage);
    if (auto refusal = read_intent(passage, none)) {
      co_return std::move(*refusal);
    }
    if (!passage.intent.needs_ledger()) {
      co_return std::nullopt;
    }
  } else {
    // It may yet turn out to be no operation, which max_body does not bind.
    limit = std::max(limit, RequestBody::max_visible);
  }
  auto refusal = co_await spool_body(passage, client, limit, !is_head_enough || passage.intent.key);
  if (refusal) {
    co_return std::move(*refusal);
  }
  if (passage.body.size() < net::least_offloaded_bytes) {
    co_return examine(passage, is_head_enough);
  }
  std::optional<Application> application;
  const std::function<void()> work = [&] { application.emplace(examine(passage, is_head_enough)); };
  co_await net::offload(work);
  co_return std::move(known(application));
}

}  // namespace picket::gateway
