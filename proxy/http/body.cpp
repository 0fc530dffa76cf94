#include "proxy/http/body.hpp"

namespace picket::http {

BodyReader::BodyReader(Channel& channel, Framing framing, Sender sender)
    : channel_(&channel), framing_(framing), chunks_(sender), is_done_(framing.size() == 0U) {}

Piece BodyReader::poll() {
  while (!is_done_) {
    const std::string_view bytes = take();
    if (chunks_.is_malformed()) {
      return {Piece::Status::malformed};
    }
    if (is_done_ || !bytes.empty()) {
      return {is_done_ ? Piece::Status::last : Piece::Status::more, bytes};
    }
    const net::Io status = channel_->fill();
    if (status == net::Io::closed && framing_.kind == Framing::Kind::until_close) {
      is_done_ = true;
    } else if (status != net::Io::ok) {
      return {status == net::Io::blocked ? Piece::Status::blocked : Piece::Status::cut};
    }
  }
  return {Piece::Status::last};
}

std::string_view BodyReader::take() {
  std::string_view input = channel_->input();
  std::string_view bytes = input;
  if (framing_.kind == Framing::Kind::chunked) {
    bytes = chunks_.next(input);
    channel_->consume(channel_->input().size() - input.size());
    is_done_ = chunks_.is_done();
  } else {
    if (framing_.kind == Framing::Kind::length) {
      bytes = input.substr(0, std::min<std::uint64_t>(framing_.length - received_, input.size()));
      is_done_ = received_ + bytes.size() == framing_.length;
    }
    channel_->consume(bytes.size());
  }
  received_ += bytes.size();
  return bytes;
}

}  // namespace picket::http
