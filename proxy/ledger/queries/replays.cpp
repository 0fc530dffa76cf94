#include "proxy/ledger/queries/replays.hpp"

namespace picket::ledger {
namespace {

using MaybeReplay = std::optional<Admission>;

Checked<MaybeReplay> read_replay(Reader& reader, const Context& context,
                                 const Applicant& applicant) {
  const Intent& intent = applicant.intent;
  Wanted wanted{.keys = {intent.key_hash}};
  std::ranges::transform(intent.guards, std::back_inserter(wanted.fences), &Guard::fence);
  const Loaded loaded = reader.load(wanted, never);  // holds keep no replay back
  // After a resolution its key may have been free, and have gone to a later operation.
  if (intent.is_observed || loaded.operations.empty() || loaded.operations.front().resolution ||
      loaded.operations.front().step || intent.step || !loaded.damage.fences.empty()) {
    return MaybeReplay();
  }
  const Operation& operation = loaded.operations.front();
  std::vector<FenceView> fences;
  for (const FenceName& name : wanted.fences) {
    const auto fence = std::ranges::find(loaded.fences, name, &Fence::name);
    fences.push_back({name, fence != loaded.fences.end() ? &*fence : nullptr});
  }
  Ruling<Admission> ruling = admit(applicant, &operation, fences, context);
  auto* const admission = std::get_if<Admission>(&ruling.decision);
  if (admission == nullptr || admission->kind != Admission::Kind::replay || admission->response ||
      !ruling.changes.fences.empty()) {
    return MaybeReplay();
  }
  for (LoadedResponse& kept : reader.load({.responses = {operation.id}}, never).responses) {
    admission->response = std::move(kept.response);
    admission->far_bytes = kept.far_bytes;
    return MaybeReplay(std::move(*admission));
  }
  return MaybeReplay();
}

Checked<std::shared_ptr<const Response>> read_whole(Reader& reader, const Context& /*context*/,
                                                    const OperationId& id) {
  const Loaded loaded = reader.load({.responses = {id}, .most_body_bytes = any_length}, never);
  return loaded.responses.empty() ? nullptr : loaded.responses.front().response;
}

}  // namespace

const Query<MaybeReplay, Applicant> find_replay{read_replay, Subject::rows};
const Query<std::shared_ptr<const Response>, OperationId> read_response{read_whole, Subject::rows};

}  // namespace picket::ledger
