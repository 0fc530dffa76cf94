#include "proxy/ledger/postgres/url.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>

#include <algorithm>

#include "policy/base/text.hpp"
#include "proxy/ledger/store/sql.hpp"

namespace picket::ledger::postgres {
namespace {

using UrlOptions = std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)>;

UrlOptions parse(const std::string& url) {
  return {PQconninfoParse(url.c_str(), nullptr), PQconninfoFree};
}

std::string_view value_of(const UrlOptions& options, std::string_view keyword) {
  for (const PQconninfoOption* option = options.get(); option && option->keyword; ++option) {
    if (option->keyword == keyword && option->val != nullptr) {
      return option->val;
    }
  }
  return {};
}

}  // namespace

bool is_url(std::string_view location) {
  return location.starts_with("postgresql://") || location.starts_with("postgres://");
}

std::optional<Error> check_url(const std::string& url) {
  // libpq would take part of such a password for a host or a port, and name it in its errors.
  const std::size_t at = url.rfind('@');
  const std::size_t start = url.find("//") + 2;
  if (at != std::string::npos && url.find_first_of("@/", start) != at) {
    return Error{"write @ as %40 and / as %2F in the URL's user, password and parameters"};
  }
  if (!is_url(url) || !parse(url)) {
    return Error{
        "must be a URL like postgresql://user@host:5432/database, with libpq's parameters"};
  }
  return std::nullopt;
}

std::string describe_url(const std::string& url) {
  const UrlOptions options = parse(url);
  return printable(
      fmt::format("postgresql://{}/{}", value_of(options, "host"), value_of(options, "dbname")));
}

std::size_t count_hosts(const std::string& url) {
  return split(value_of(parse(url), "host"), ',').size();
}

Handle connect(const std::string& url, std::size_t skipped) {
  // What stands before the URL is a default, and what stands after it overrides.
  std::vector<std::pair<const char*, std::string>> settings{{"connect_timeout", "3"},
                                                            {"keepalives_idle", "5"},
                                                            {"keepalives_interval", "2"},
                                                            {"keepalives_count", "3"},
                                                            {"tcp_user_timeout", "10000"},
                                                            {"fallback_application_name", "picket"},
                                                            {"dbname", url},
                                                            {"target_session_attrs", "read-write"}};
  const UrlOptions options = parse(url);
  for (const char* const keyword : {"host", "hostaddr", "port"}) {
    if (const auto list = split(value_of(options, keyword), ',');
        skipped > 0 && list.size() > skipped) {
      const std::string rest = join(std::span(list).subspan(skipped), ",");
      settings.emplace_back(keyword,
                            rest.empty() ? "5432" : rest);  // an empty one would not override
    }
  }
  std::vector<const char*> keywords(settings.size() + 1);
  std::vector<const char*> values(settings.size() + 1);
  std::ranges::transform(settings, keywords.begin(), [](const auto& pair) { return pair.first; });
  std::ranges::transform(settings, values.begin(),
                         [](const auto& pair) { return pair.second.c_str(); });
  Handle handle(PQconnectdbParams(keywords.data(), values.data(), 1), PQfinish);
  if (PQstatus(handle.get()) != CONNECTION_OK || PQsetnonblocking(handle.get(), 1) != 0) {
    throw StoreError(one_line(PQerrorMessage(handle.get())));
  }
  PQsetNoticeReceiver(handle.get(), [](void*, const PGresult*) {}, nullptr);
  return handle;
}

std::string one_line(std::string_view message) {
  std::vector<std::string_view> lines = split(message, '\n');
  std::ranges::transform(lines, lines.begin(), trim);
  std::erase(lines, "");
  return join(lines, " ");
}

}  // namespace picket::ledger::postgres
