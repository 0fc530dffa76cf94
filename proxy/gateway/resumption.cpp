#include "proxy/gateway/resumption.hpp"

#include "proxy/ledger/commands/calls.hpp"
#include "proxy/net/budgets.hpp"
#include "proxy/net/offload.hpp"

namespace picket::gateway {

Async<bool> Resumption::see(std::string_view piece, const net::Stream& client) {
  if (!answer_.awaits_result()) {
    co_return true;
  }
  const bool is_heavy = feed_.pending_bytes() >= net::least_offloaded_bytes;
  const net::IsWanted is_wanted = net::while_client_waits(client);
  const auto error = co_await feed_.append(piece, is_wanted);
  if (error || !answer_.result()) {
    co_return !error;
  }
  std::optional<Digest> call;
  Report report;
  const auto work = [&] {
    call = request_.protocol().name_call(request_, answer_);
    if (call) {
      report = report_of_resumed(request_, answer_);
    }
  };
  co_await net::offload_if(is_heavy, work);
  if (!call) {
    co_return true;
  }
  const ledger::CallResult result{*call, std::move(report)};
  const auto recorded = co_await ledger_.ask(ledger::report_call, result);
  co_return static_cast<bool>(recorded);
}

}  // namespace picket::gateway
