#include "proxy/cli/commands.hpp"

int main(int argc, char** argv) {
  using namespace picket::cli;
  Commands commands;
  add_serve_commands(commands);
  return run(commands, argc, argv);
}
