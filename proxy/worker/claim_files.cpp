#include "proxy/worker/claim_files.hpp"

#include <fmt/core.h>

#include "policy/base/text.hpp"
#include "policy/base/units.hpp"
#include "policy/json/exact.hpp"
#include "proxy/cli/json_lines.hpp"
#include "proxy/cli/reply.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/worker/files.hpp"

namespace picket::worker {
namespace {

constexpr std::string_view result_file = "result.json";
constexpr std::size_t largest_variable = 127 * kib;  // Linux takes 128 KiB, with the name
/// More than the API takes, since white space is dropped on the way.
constexpr std::size_t largest_result_file = 8 * mib;

}  // namespace

Result<Variables> hand_over(const Json& claim, PrivateFolder& folder) {
  const std::string payload = dump(cli::member_of(claim, "payload"));
  const bool fits = payload.size() <= largest_variable;
  // Those without a value could else be inherited from an outer `run`.
  Variables variables{{"PICKET_TASK", cli::text_of(claim, "task")},
                      {"PICKET_TOKEN", cli::text_of(claim, "token")},
                      {"PICKET_PAYLOAD", fits ? std::optional(payload) : std::nullopt},
                      {"PICKET_CLAIM_FILE", std::nullopt},
                      {"PICKET_RESULT_FILE", std::nullopt}};
  const Result<std::string> file = folder.write("claim.json", dump(claim) + '\n');
  if (file) {
    variables["PICKET_CLAIM_FILE"] = *file;
    variables["PICKET_RESULT_FILE"] = folder.path_of(result_file);
  } else if (fits) {
    telemetry::log_message("there is no PICKET_CLAIM_FILE or PICKET_RESULT_FILE: " +
                           file.error().message);
  } else {
    return Error{"the payload needs PICKET_CLAIM_FILE: " + file.error().message};
  }
  return variables;
}

Result<std::string> read_result(const PrivateFolder& folder) {
  const Result<std::string> text = read_file(folder.path_of(result_file), largest_result_file);
  if (!text) {
    return Error{"cannot read PICKET_RESULT_FILE: " + text.error().message};
  }
  if (cli::is_blank(*text)) {
    return std::string();
  }
  const auto json = ExactJson::parse(*text);
  if (!json) {
    return Error{fmt::format("PICKET_RESULT_FILE is not one JSON value: {}. It holds {}",
                             json.error().message, quote(*text))};
  }
  return json->dump();
}

}  // namespace picket::worker
