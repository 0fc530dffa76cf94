#include "proxy/cli/command.hpp"

int main(int argc, char** argv) {
  using namespace picket::cli;
  Commands commands;
  add_serve_commands(commands);
  add_check_command(commands);
  add_preset_commands(commands);
  add_run_command(commands);
  add_local_commands(commands);
  add_task_commands(commands);
  add_claim_commands(commands);
  add_operation_commands(commands);
  add_fence_commands(commands);
  add_event_command(commands);
  add_finding_commands(commands);
  add_twice_command(commands);
  add_backup_commands(commands);
  add_health_command(commands);
  return run(commands, argc, argv);
}
