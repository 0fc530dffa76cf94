#include "proxy/gateway/resumption.hpp"

#include "proxy/ledger/commands/calls.hpp"
#include "proxy/net/offload.hpp"

namespace picket::gateway {

Async<bool> Resumption::see(std::string_view piece) {
  if (!answer_.awaits_result()) {
    co_return true;
  }
  std::optional<Digest> call;
  Report report;
  const auto work = [&] {
    answer_.append(piece);
    if (answer_.result() && (call = request_.protocol().name_call(request_, answer_))) {
      report = report_of_resumed(request_, answer_);
    }
  };
  co_await net::offload_if(answer_.unparsed_bytes() >= net::least_offloaded_bytes, work);
  if (!call) {
    co_return true;
  }
  const ledger::CallResult result{*call, std::move(report)};
  const auto recorded = co_await ledger_.ask(ledger::report_call, result);
  co_return static_cast<bool>(recorded);
}

}  // namespace picket::gateway
