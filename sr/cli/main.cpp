#include <csignal>

#include "sr/cli/command.h"
#include "sr/cli/terminal.h"

namespace srgrad::cli {

// Each is in the file of its name.
void add_upscale(Program& program);
void add_degrade(Program& program);
void add_kernel(Program& program);
void add_compare(Program& program);
void add_eval(Program& program);
void add_table(Program& program);
void add_figure(Program& program);
void add_train(Program& program);
void add_inspect(Program& program);
void add_info(Program& program);

namespace {

void run(int argc, char** argv) {
  Program program;
  add_upscale(program);
  add_degrade(program);
  add_kernel(program);
  add_compare(program);
  add_eval(program);
  add_table(program);
  add_figure(program);
  add_train(program);
  add_inspect(program);
  add_info(program);
  program.run(argc, argv);
}

int complain(int status, std::string_view cause) {
  say(fmt::format("srgrad: {}", cause));
  return status;
}

}  // namespace
}  // namespace srgrad::cli

int main(int argc, char** argv) {
  namespace cli = srgrad::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is then a failed write, like a full disk.
  try {
    cli::run(argc, argv);
    return 0;
  } catch (const cli::UsageError& error) {
    return cli::complain(2, error.what());
  } catch (const std::bad_alloc&) {
    return cli::complain(1, "out of memory");
  } catch (const std::exception& error) {
    return cli::complain(1, error.what());
  }
}
