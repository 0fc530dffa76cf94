#pragma once

#include "proxy/cli/command.hpp"

// Each function adds the commands of one file.

namespace picket::cli {

void add_serve_commands(Commands& commands);
void add_run_command(Commands& commands);
void add_task_commands(Commands& commands);
void add_operation_commands(Commands& commands);
void add_fence_commands(Commands& commands);
void add_finding_commands(Commands& commands);
void add_twice_command(Commands& commands);
void add_backup_commands(Commands& commands);
void add_migrate_command(Commands& commands);
void add_health_command(Commands& commands);

}  // namespace picket::cli
