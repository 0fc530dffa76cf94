// Writes that reach more than the path that they name.

#include <gtest/gtest.h>

#include "policy/routing/read.hpp"
#include "tests/support/requests.hpp"
#include "tests/support/transcript.hpp"

namespace picket::test {
namespace {

TEST(WebDav, FencesBothEndsOfAMoveAndTheDestinationOfACopy) {
  expect_transcript(R"x(
    listed /files/{name} methods=PUT fence={name}
    send MOVE /files/a 'Destination: /files/b' token=5 -> sends op_1 behind a, b
    send COPY /files/a 'Destination: c' token=4 -> sends op_2 behind c
    send COPY /files/c 'Destination: http://host.test/x/../files/%62' token=4 -> stale_token
    send COPY /files/c 'Destination: /files/b;x' token=4 -> bad_request
    send POST /other 'X-HTTP-Method-Override: MOVE' 'Destination: /files/b' -> bad_request
  )x");
}

TEST(WebDav, LetsNoLaterRouteTakeATransferFromOneThatListsPut) {
  expect_transcript(R"x(
    listed /files/{name} methods=PUT,DELETE fence={name} token=required
    listed /{rest...}
    send COPY /other 'Destination: /files/b' -> token_required
    send MOVE /files/a 'Destination: /other' -> token_required
    send MOVE /files/a 'Destination: /files/b' token=5 -> sends op_1 behind a, b
    send COPY /files/a 'Destination: /other' -> passes
  )x");
}

TEST(WebDav, RemovesNoFolderAboveARouteThatRequiresTokens) {
  expect_transcript(R"x(
    listed /sites/{site}/{rest...} fence={site} token=required
    listed /drafts/{draft}/{rest...} fence={draft} token=claim
    listed /drafts token=off
    listed /notes/{note} fence={note}
    listed /watched/{page} fence={page} token=required mode=observe
    send DELETE /sites -> bad_request
    send DELETE /sites;jsessionid=A -> bad_request
    send DELETE / -> bad_request
    send MOVE /sites/ 'Destination: /attic' -> bad_request
    send COPY /attic 'Destination: /sites' -> bad_request
    send POST /sites?_method=DELETE -> bad_request
    send POST /sites type=form body=_method=delete -> bad_request
    send POST /sites type=form body=_method=PATCH -> passes
    send COPY /sites 'Destination: /attic' -> passes
    send MKCOL /sites -> passes
    send DELETE /drafts -> passes
    send DELETE /notes -> passes
    send DELETE /watched -> passes
  )x");
}

TEST(WebDav, ReachesNoEnforcedRouteFromAnObservedOne) {
  Routes routes{.listed = {{.path = pattern_of("/sites/{site}"), .token = TokenRule::required}}};
  routes.defaults.mode = Mode::observe;
  const auto is_observed = [&](const std::string& method, const std::string& target) {
    return read_request({method, target}, Body{}, routes, {}).request.is_observed;
  };
  EXPECT_TRUE(is_observed("DELETE", "/drafts"));
  EXPECT_FALSE(is_observed("DELETE", "/sites"));
  EXPECT_FALSE(is_observed("POST", "/drafts?_method=MOVE"));
}

}  // namespace

}  // namespace picket::test
