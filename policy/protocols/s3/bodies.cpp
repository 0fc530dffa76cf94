#include "policy/protocols/s3/bodies.hpp"

#include <fmt/core.h>

#include <pugixml.hpp>
#include <sstream>

#include "policy/message/chunked.hpp"

namespace picket::s3 {
namespace {

class ChunkHasher final : public BodyHasher {
 public:
  explicit ChunkHasher(std::optional<std::uint64_t> data_bytes) : expected_(data_bytes) {}

  void append(std::string_view piece) override {
    raw_.append(piece);
    while (!piece.empty() && !chunks_.is_done() && !chunks_.is_malformed()) {
      const std::string_view data = chunks_.next(piece);
      data_->append(data);
      seen_ += data.size();
    }
  }

  /// Some SDKs end their trailers' lines in a bare LF, so what follows all the data cannot count.
  Digest finish() override {
    return chunks_.is_done() || seen_ == expected_ ? data_->finish() : raw_.finish();
  }

 private:
  std::optional<std::uint64_t> expected_;
  std::uint64_t seen_ = 0;
  ChunkDecoder chunks_;
  std::unique_ptr<BodyHasher> data_ = make_body_hasher({});
  Hasher raw_;
};

bool is_named(const pugi::xml_node& node, std::string_view local_name) {
  const std::string_view name = node.name();
  return node.type() == pugi::node_element && name.substr(name.find(':') + 1) == local_name;
}

std::string text_in(const pugi::xml_node& element) {
  std::string text;
  for (const pugi::xml_node& piece : element.children()) {
    text += piece.value();
  }
  return text;
}

}  // namespace

std::unique_ptr<BodyHasher> make_chunk_hasher(std::optional<std::uint64_t> data_bytes) {
  return std::make_unique<ChunkHasher>(data_bytes);
}

Checked<std::vector<std::string>> objects_to_delete(std::string_view xml) {
  constexpr std::size_t most_objects = 1000;  // S3's own limit
  pugi::xml_document document;
  const bool is_xml = document.load_buffer(
      xml.data(), xml.size(), pugi::parse_default | pugi::parse_ws_pcdata | pugi::parse_doctype);
  // A DTD could define entities, and so give the server other names than picket sees.
  const auto is_dtd = [](const pugi::xml_node& node) { return node.type() == pugi::node_doctype; };
  if (!is_xml || !document.find_child(is_dtd).empty()) {
    return Refusal(Code::bad_request, "the objects to delete are not in plain, well-formed XML");
  }
  std::vector<std::string> names;
  for (const pugi::xml_node& object : document.document_element().children()) {
    for (const pugi::xml_node& field : object.children()) {
      if (is_named(object, "Object") && is_named(field, "Key")) {
        names.push_back(text_in(field));
      }
    }
  }
  if (names.empty() || names.size() > most_objects) {
    return Refusal(Code::bad_request, fmt::format("a delete names 1 to {} objects", most_objects));
  }
  return names;
}

bool starts_error(std::string_view start) {
  for (std::size_t at = start.find('<'); at != std::string_view::npos; at = start.find('<')) {
    start.remove_prefix(at + 1);
    if (!start.starts_with('?') && !start.starts_with('!')) {
      return start.substr(0, start.find_first_of("> \t\r\n/")) == "Error";
    }
  }
  return false;
}

bool is_whole_document(std::string_view xml) {
  return pugi::xml_document().load_buffer(xml.data(), xml.size());
}

std::string error_code(std::string_view xml) {
  pugi::xml_document document;
  return document.load_buffer(xml.data(), xml.size()) ? document.child("Error").child_value("Code")
                                                      : "";
}

std::string error_document(const Refusal& refusal) {
  pugi::xml_document document;
  pugi::xml_node error = document.append_child("Error");
  error.append_child("Code").text().set(std::string(info(refusal.code).name).c_str());
  error.append_child("Message").text().set(printable(refusal.detail()).c_str());
  if (refusal.operation != OperationId::none) {
    error.append_child("RequestId").text().set(to_string(refusal.operation).c_str());
  }
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace picket::s3
