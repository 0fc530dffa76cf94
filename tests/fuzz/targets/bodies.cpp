// The bodies that picket looks into: JSON, forms, multipart, S3's and MCP's.
#include "policy/protocols/s3/bodies.hpp"

#include <cstdlib>

#include "policy/base/percent.hpp"
#include "policy/json/flaws.hpp"
#include "policy/message/event_stream.hpp"
#include "policy/message/multipart.hpp"
#include "policy/protocols/protocol.hpp"
#include "policy/routing/answer.hpp"
#include "policy/routing/read.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/fuzz/targets/tools.hpp"

namespace picket::fuzz {
namespace {

using Texts = std::vector<std::string>;

Reading post(std::string_view media_type, std::string_view body, const Routes& routes) {
  RequestHead head{"POST", "/", false, one_header("Content-Type", media_type)};
  head.headers.add(key_header, "k");
  return read_request(std::move(head), Body{body.size(), body}, routes, {});
}

Digest fingerprint_of(std::string_view media_type, std::string_view body) {
  const Routes routes;
  return post(media_type, body, routes).intent.identity.fingerprint;
}

long double value_of(std::string_view number) {
  return std::strtold(std::string(number).c_str(), nullptr);
}

void require_same_value(const ExactJson& value, const ExactJson& canonical) {
  const std::vector<ExactJson> children = value.children();
  require(value.kind() == canonical.kind() && children.size() == canonical.children().size(),
          "the canonical form keeps the shape");
  require(value.kind() == ExactJson::Kind::number
              ? value_of(value.text()) == value_of(canonical.text())
              : value.text() == canonical.text(),
          "the canonical form keeps each string and number");
  for (std::size_t index = 0; index < children.size(); ++index) {
    const bool is_object = value.kind() == ExactJson::Kind::object;
    const auto twin = canonical.at(
        JsonPointer() / (is_object ? std::string(children[index].name()) : std::to_string(index)));
    require(twin.has_value(), "the canonical form keeps each member");
    require_same_value(children[index], *twin);
  }
}

void check_json(std::string_view body) {
  constexpr std::string_view type = "application/json";
  const auto json = ExactJson::parse(body);
  const bool ignores_space =
      fingerprint_of(type, body) == fingerprint_of(type, std::string(body) + ' ');
  require(ignores_space == bool(json), "valid JSON compares by value, and the rest by bytes");
  if (!json) {
    return;
  }
  const std::string canonical = json->canonical();
  const auto again = ExactJson::parse(canonical);
  require(again && again->canonical() == canonical, "the canonical form is its own");
  require_same_value(*json, *again);
  require(fingerprint_of(type, json->dump()) == fingerprint_of(type, canonical),
          "JSON that is written out again has the same fingerprint");
}

void check_flaws(std::string_view body) {
  const std::string unescaped = unescape_half_pairs(body);
  require(unescaped.size() <= body.size() && (body.size() - unescaped.size()) % 3 == 0,
          "half a pair goes from six bytes to three");
  if (const auto json = ExactJson::parse(body)) {
    require(json->has_half_pair() == (unescaped != body), "exactly the half pairs are noted");
    require(is_utf8(json->dump()), "half a pair is written out as an escape");
  }
  for (const std::size_t at : {std::size_t{0}, body.size() / 2, body.size()}) {
    const std::string flaw = describe_flaw(body, at);
    require(printable(flaw) == flaw, "a flaw is named in picket's own words");
  }
}

void check_form(std::string_view body) {
  std::vector<FormField> fields = parse_form(body);
  std::ranges::stable_sort(fields, std::greater(), &FormField::name);
  std::string other;
  for (const FormField& field : fields) {
    other += '&' + percent_encode(field.name);
    other += field.value ? '=' + percent_encode(*field.value) : "";
  }
  const Digest original = fingerprint_of(form_type, body);
  require(fingerprint_of(form_type, other) == original, "a form's spelling and order do not count");
  require(fingerprint_of(form_type, other + 'x') != original, "a form's content counts");
}

void check_parts(const std::string& boundary, std::string_view body) {
  const auto parse = [](const std::string& its, std::string_view text) {
    return parse_multipart(one_header("Content-Type", "multipart/form-data; boundary=" + its),
                           text);
  };
  const auto parts = parse(boundary, body);
  if (!parts) {
    return;
  }
  const std::string fresh = sha256(body).hex();
  std::string other;
  for (const FormPart& part : *parts) {
    require(part.content.find("--" + boundary) == std::string_view::npos, "no part hides another");
    other.append("--" + fresh)
        .append(part.head)
        .append("\r\n\r\n")
        .append(part.content)
        .append("\r\n");
  }
  other += "--" + fresh + "--";
  const auto again = parse(fresh, other);
  require(again && std::ranges::equal(*parts, *again, {}, &FormPart::name, &FormPart::name) &&
              std::ranges::equal(*parts, *again, {}, &FormPart::content, &FormPart::content),
          "a form's parts read back under another boundary");
}

void check_multipart(std::string_view body) {
  const std::string boundary(cut(body.substr(std::min<std::size_t>(2, body.size())), '\r').first);
  if (!is_http_token(boundary) || boundary.size() > 70) {
    return;
  }
  check_parts(boundary, body);
  const auto digest = [](const std::string& parameter, const Pieces& pieces) {
    const Headers headers = one_header("Content-Type", "multipart/mixed; boundary=" + parameter);
    return digest_of(make_body_hasher(headers), pieces);
  };
  const Digest original = digest(boundary, {body});
  require(digest(boundary, pieces_of(body)) == original, "parts digest alike however they are cut");
  const std::string fresh = sha256(body).hex();
  const std::string other =
      replaced("\r\n" + std::string(body), "\r\n--" + boundary, "\r\n--" + fresh).substr(2);
  require(digest('"' + fresh + '"', {other}) == original, "the boundary does not count");
  require(digest(boundary, {body, "x"}) != original, "the last byte of a multipart body counts");
}

void check_aws_chunks(std::string_view body) {
  for (const auto declared : {std::optional<std::uint64_t>(), std::optional<std::uint64_t>(5)}) {
    require(digest_of(s3::make_chunk_hasher(declared), {body}) ==
                digest_of(s3::make_chunk_hasher(declared), pieces_of(body)),
            "aws-chunked bodies digest alike however they are cut");
  }
  const std::string coded = in_chunks(body, ";chunk-signature=0f");
  require(digest_of(s3::make_chunk_hasher(body.size()), {coded}) ==
              digest_of(make_body_hasher({}), {body}),
          "an aws-chunked body digests as its data");
}

void check_delete(std::string_view xml) {
  const auto objects = s3::objects_to_delete(xml);
  if (objects) {
    std::string again = "<Delete>";
    for (const std::string& name : *objects) {
      const std::string escaped =
          replaced(replaced(replaced(name, "&", "&amp;"), "<", "&lt;"), "\r", "&#13;");
      again += "<Object><Key>" + escaped + "</Key></Object>";
    }
    const auto reread = s3::objects_to_delete(again + "</Delete>");
    require(reread && *reread == *objects, "the objects of a delete read back");
  }
  if (std::ranges::all_of(xml, [](char c) { return c >= '\t' && c <= '~'; })) {
    std::string wide = "\xff\xfe";
    for (const char c : xml) {
      wide.append({c, '\0'});
    }
    const auto in_utf16 = s3::objects_to_delete(wide);
    require(!in_utf16 || (objects && *in_utf16 == *objects),
            "UTF-16 lets no delete through that UTF-8 would not");
  }
}

Texts events_in(const Pieces& pieces, std::size_t most_bytes) {
  EventStream stream(most_bytes);
  Texts events;
  for (const std::string_view piece : pieces) {
    stream.read(piece, [&](std::string_view data) { events.emplace_back(data); });
  }
  return events;
}

Texts events_by_model(std::string_view stream) {
  stream.remove_prefix(stream.starts_with("\xef\xbb\xbf") ? 3 : 0);
  const std::string text = replaced(replaced(stream, "\r\n", "\n"), "\r", "\n");
  Pieces lines = split(text, '\n');
  lines.pop_back();  // it has not ended
  Texts events;
  Pieces data;
  for (const std::string_view line : lines) {
    if (line.empty() && !data.empty()) {
      events.push_back(join(data, "\n"));
      data.clear();
    } else if (line == "data" || line.starts_with("data:")) {
      data.push_back(line.substr(line == "data" ? 4 : (line.starts_with("data: ") ? 6 : 5)));
    }
  }
  return events;
}

bool has_id(std::string_view message, const ExactJson& id) {
  const auto json = ExactJson::parse(message);
  const auto own = json ? json->member("id") : std::nullopt;
  return own && own->dump() == id.dump();
}

void check_call(std::string_view body, std::string_view stream) {
  Routes routes;
  routes.defaults.protocol = &mcp_protocol();
  const auto [request, intent, next] = post("application/json", body, routes);
  if (std::holds_alternative<Refusal>(next) || body.empty()) {
    return;
  }
  const auto method = ExactJson::parse(body)->member("method");
  require(intent.is_write || !method || method->dump() != R"("tools/call")",
          "each tool call is a write");
  const auto id = ExactJson::parse(body)->member("id");
  if (!intent.is_write || !method || !id) {
    return;
  }
  require(
      has_id(mcp_protocol().refusal(request, Refusal(Code::bad_request, std::string(stream))).body,
             *id),
      "a refusal is JSON with the call's id");

  const Response response = make_response(200, "text/event-stream", std::string(stream));
  Answer answer(request, response.head);
  for (const std::string_view piece : pieces_of(stream)) {
    answer.append(piece);
  }
  const bool is_answered = answer.result().has_value();
  require(is_answered == (judge(request, answer).state != State::unknown),
          "a stream that ends without an answer is unknown");
  const std::string replay = mcp_protocol().recast(request, response).value_or(Response()).body;
  const Texts events = events_by_model(replay);
  require(is_answered ? events.size() == 1 && has_id(events.front(), *id) : replay == stream,
          "a replay is the answer alone, with the retry's id");
}

}  // namespace

/// One body, read as each kind. A multipart body's first line gives its boundary.
void check_body(std::string_view input) {
  check_json(input);
  check_flaws(input);
  check_form(input);
  check_multipart(input);
}

/// One body, read as aws-chunked, as a multi-object delete and as the detail of a refusal.
void check_s3(std::string_view input) {
  check_aws_chunks(input);
  check_delete(input);
  const std::string error = s3::error_document(Refusal(Code::bad_request, std::string(input)));
  require(s3::starts_error(error) && std::ranges::count(error, '<') == 7,
          "a refusal is an Error document, whose detail adds no markup");
  require(s3::starts_error(input) == s3::starts_error("<?xml?> " + std::string(input)),
          "a declaration does not hide an Error document");
}

/// A line with a JSON-RPC request, and then the event stream that answers it.
void check_mcp(std::string_view input) {
  const std::string_view request = take_line(input);
  require(events_in({input}, input.size()) == events_by_model(input),
          "the event reader agrees with a reader of lines");
  for (const std::size_t most : {input.size(), std::size_t{24}}) {
    require(events_in({input}, most) == events_in(pieces_of(input), most),
            "events are read alike however they are cut");
  }
  check_call(request, input);
}

}  // namespace picket::fuzz
