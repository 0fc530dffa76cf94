#include "tests/simulation/lone.hpp"

#include "proxy/ledger/sqlite/database.hpp"
#include "proxy/ledger/sqlite/format.hpp"
#include "proxy/ledger/sqlite/sqlite_store.hpp"

namespace picket::simulation {
namespace {

/// Small pages make a commit cheap.
std::string make_empty_file() {
  test::Disk blank;
  {
    ledger::sqlite::Database database("/ledger.db", blank.name());
    database.script("PRAGMA page_size = 1024");
    ledger::sqlite::prepare_ledger(database);
    database.checkpoint_on_close();
  }
  return blank.content("/ledger.db");
}

}  // namespace

class LoneDatabase::LoneLink final : public Link {
 public:
  explicit LoneLink(LoneDatabase& database) : Link(database.world_), database_(database) {}

  void attach() override { database_.open(); }
  void detach() override { database_.crash(); }
  void plan_crash() override {
    database_.disk_.plan(test::Disk::Fault::power_cut, static_cast<std::int64_t>(world_.below(30)));
  }
  bool has_crashed() const override { return database_.disk_.is_off(); }

  ledger::Header begin() override {
    check_connection();
    note_begin();
    const ledger::Header header = store().begin();
    database_.clock_ = header.clock;
    return header;
  }

  void write(ledger::Write kind, std::span<const ledger::Value> row) override {
    note_write(kind, row);
    store().write(kind, row);
  }

  void commit(const ledger::Header& header) override {
    commit_by([&] { store().commit(header); });
  }

  void reopen() override {
    check_connection();
    store().reopen();
  }

  ledger::Reader& reader() override { return store().reader(); }
  bool tidy() override { return store().tidy(); }
  void publish() override { store().publish(); }
  ledger::Snapshots& snapshots() override { return store().snapshots(); }

 private:
  ledger::Store& store() { return *database_.store_; }

  LoneDatabase& database_;
};

LoneDatabase::LoneDatabase(World& world, const std::filesystem::path& folder)
    : world_(world), path_(folder / "ledger.db") {
  static const std::string empty = make_empty_file();
  disk_.put(path_, empty);
  disk_.ignores_sync = world.plant == Plant::no_sync;
}

std::unique_ptr<Link> LoneDatabase::connect() { return std::make_unique<LoneLink>(*this); }

std::pair<ledger::Loaded, Time> LoneDatabase::peek(const FenceName& fence) {
  return {store_->reader().load({.fences = {fence}}, clock_), clock_};
}

void LoneDatabase::open() {
  store_ = ledger::sqlite::open({.path = path_,
                                 .wall_clock = [this] { return world_.wall_clock(); },
                                 .boot_clock = [this] { return world_.now(); },
                                 .vfs = disk_.name(),
                                 .key_run_size = 8});
}

void LoneDatabase::crash() {
  using Unsynced = test::Disk::Unsynced;
  disk_.switch_off();
  store_.reset();
  disk_.repair();
  // Without syncs, scrambling would wreck the file, and be caught too easily.
  const Unsynced worst = disk_.ignores_sync ? Unsynced::dropped : Unsynced::scrambled;
  const Unsynced fate = world_.pick({Unsynced::kept, Unsynced::dropped, worst});
  disk_.switch_on(fate, world_.below(UINT32_MAX));
  // The store reads the wall clock only as it opens.
  if (world_.chance(30)) {
    world_.step_wall_clock(world_.up_to(40s) - 20s);
  }
}

}  // namespace picket::simulation
