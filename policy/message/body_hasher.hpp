#pragma once

#include <memory>
#include <string_view>

#include "policy/base/digest.hpp"
#include "policy/message/message.hpp"

namespace picket {

/// Digests a body piece by piece, in constant memory. How the body is split does not matter.
class BodyHasher {
 public:
  virtual ~BodyHasher() = default;
  virtual void append(std::string_view piece) = 0;
  virtual Digest finish() = 0;
};

/// Digests a multipart body without its boundary, and any other by its bytes.
std::unique_ptr<BodyHasher> make_body_hasher(const Headers& headers);

}  // namespace picket
