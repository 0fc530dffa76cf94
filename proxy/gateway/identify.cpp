#include "proxy/gateway/identify.hpp"

#include <fmt/core.h>

#include "policy/request/credential.hpp"
#include "proxy/net/aside.hpp"

namespace picket::gateway {
namespace {

using Application = Checked<std::optional<Applicant>>;

Refusal too_large(const Route& route) {
  return {Code::body_too_large,
          fmt::format("the body is over this path's max_body, {}", format_size(route.max_body))};
}

Async<std::optional<Refusal>> spool_body(Passage& passage, http::Exchange& client,
                                         std::uint64_t limit) {
  if (client.body().framing().length > limit) {
    co_return too_large(passage.route());
  }
  const auto hasher = passage.protocol->make_hasher();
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
    hasher->append(*piece);
  }
  passage.body_digest = hasher->finish();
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
  if (auto refusal = passage.body_digest ? view.open() : std::nullopt) {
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
    if (auto refusal = passage.protocol->compares_by_value() ? view.open() : std::nullopt) {
      return *refusal;
    }
    applicant.fingerprint = passage.protocol->fingerprint(known(passage.body_digest));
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
  auto refusal = co_await spool_body(passage, client, limit);
  if (refusal) {
    co_return std::move(*refusal);
  }
  if (passage.body.size() < net::least_aside_bytes) {
    co_return examine(passage, is_head_enough);
  }
  std::optional<Application> application;
  const std::function<void()> work = [&] { application.emplace(examine(passage, is_head_enough)); };
  co_await net::run_aside(work);
  co_return std::move(known(application));
}

}  // namespace picket::gateway
