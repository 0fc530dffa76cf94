#include "proxy/net/names.hpp"

#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>

namespace picket::net {
namespace {

constexpr std::size_t most_lookup_threads = 64;

using Addresses = Result<std::vector<std::string>>;

Addresses ask_the_system(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = ::getaddrinfo(host.c_str(), nullptr, &hints, &first); code != 0) {
    return Error{code == EAI_SYSTEM ? last_error() : ::gai_strerror(code)};
  }
  std::vector<std::string> addresses;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (::getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0,
                      NI_NUMERICHOST) == 0) {
      addresses.emplace_back(text.data());
    }
  }
  ::freeaddrinfo(first);
  return addresses;
}

/// A name is listed while it is being looked up, or somebody waits for that.
class Lookups {
 public:
  struct Asker {
    Bell bell;
    std::optional<Addresses> answer;
  };

  using Place = std::list<Asker*>::iterator;

  Place join(const std::string& host, Asker& asker) {
    const std::scoped_lock lock(mutex_);
    Lookup& lookup = lookups_[host];
    const Place place = lookup.askers.insert(lookup.askers.end(), &asker);
    if (lookup.askers.size() == 1 && !lookup.has_begun && threads_ < most_lookup_threads) {
      try {
        std::thread([this] { work(); }).detach();  // a stop does not wait for a name server
        ++threads_;
      } catch (const std::system_error& error) {
        answer(host, Error{error.what()});
      }
    }
    return place;
  }

  /// After this the asker is not touched.
  void leave(const std::string& host, const Asker& asker, Place place) {
    const std::scoped_lock lock(mutex_);
    if (!asker.answer) {
      Lookup& lookup = lookups_.at(host);
      lookup.askers.erase(place);
      if (lookup.askers.empty() && !lookup.has_begun) {
        lookups_.erase(host);
      }
    }
  }

 private:
  struct Lookup {
    std::list<Asker*> askers;
    bool has_begun = false;
  };

  void work() {
    const auto has_begun = [](const auto& entry) { return entry.second.has_begun; };
    std::unique_lock lock(mutex_);
    for (auto next = std::ranges::find_if_not(lookups_, has_begun); next != lookups_.end();
         next = std::ranges::find_if_not(lookups_, has_begun)) {
      const std::string host = next->first;
      next->second.has_begun = true;
      lock.unlock();
      const Addresses addresses = ask_the_system(host);
      lock.lock();
      answer(host, addresses);
    }
    --threads_;
  }

  void answer(const std::string& host, const Addresses& addresses) {
    for (Asker* const asker : lookups_.at(host).askers) {
      asker->answer.emplace(addresses);
      asker->bell.ring();
    }
    lookups_.erase(host);
  }

  std::mutex mutex_;
  std::map<std::string, Lookup> lookups_;
  std::size_t threads_ = 0;
};

Lookups& lookups() {
  static Lookups& all = *new Lookups;  // never destroyed, as its threads can outlast `main`
  return all;
}

}  // namespace

Async<Result<std::vector<std::string>, NotSent>> look_up(const Address& address,
                                                         Deadline deadline) {
  Lookups::Asker asker;
  const auto place = lookups().join(address.host, asker);
  co_await asker.bell.wait(deadline);
  lookups().leave(address.host, asker, place);
  const Addresses answer = asker.answer.value_or(Error{"the lookup timed out"});
  if (!answer) {
    co_return NotSent{fmt::format("cannot resolve {}: {}", address.text(), answer.error().message),
                      !asker.answer};
  }
  co_return *answer;
}

}  // namespace picket::net
