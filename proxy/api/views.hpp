#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "policy/json/json.hpp"
#include "proxy/ledger/commands/claims.hpp"
#include "proxy/ledger/commands/operations.hpp"
#include "proxy/ledger/queries/board.hpp"
#include "proxy/ledger/queries/operations.hpp"

namespace picket::api {

// Each gives null for what is not there.
inline Json only_if(bool is_there, Json value) { return is_there ? std::move(value) : Json(); }
inline Json if_any(std::string_view text) { return text.empty() ? Json() : Json(text); }

struct Member {
  std::string_view name;
  mutable Json value;  // so that it can be moved out of a list
};

/// The names must differ. Braces alone would make an array of each pair, and copy the values
/// whenever the object grows.
Json object_of(std::initializer_list<Member> members);

/// An array of `view(item)`.
Json list_of(const auto& items, const auto& view) {
  Json list = Json::array();
  for (const auto& item : items) {
    list.push_back(std::invoke(view, item));
  }
  return list;
}

/// How the ledger's rows look to one caller. A worker sees a token only in its own claim.
struct View {
  const Caller& caller;

  Json operator()(const ledger::TaskCard& card) const;
  Json operator()(const Fence& fence) const;
  Json operator()(const Operation& operation) const;
  Json operator()(const ledger::OperationCard& card) const;
  Json operator()(const Event& event) const;
  Json operator()(const Finding& finding) const;

  template <class Item>
  Json operator()(const ledger::Page<Item>& page) const {
    return object_of(
        {{"items", list_of(page.items, *this)}, {"next", page.next ? Json(*page.next) : Json()}});
  }
};

Json counts_view(const TaskCounts& counts);
Json claim_view(const ledger::TaskCard& card);

}  // namespace picket::api
