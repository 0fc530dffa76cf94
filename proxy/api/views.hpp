#pragma once

#include "policy/json/writer.hpp"
#include "proxy/ledger/commands/board.hpp"
#include "proxy/ledger/commands/operations.hpp"

namespace picket::api {

/// How the ledger's rows look to one caller. A worker sees a token only in its own claim.
struct View {
  const Caller& caller;

  void operator()(JsonWriter& json, const ledger::TaskCard& card) const;
  void operator()(JsonWriter& json, const Fence& fence) const;
  void operator()(JsonWriter& json, const Operation& operation) const;
  void operator()(JsonWriter& json, const ledger::OperationCard& card) const;
  void operator()(JsonWriter& json, const Event& event) const;
  void operator()(JsonWriter& json, const Finding& finding) const;
};

void write_claim(JsonWriter& json, const ledger::TaskCard& card);

}  // namespace picket::api
