#include "sr/cli/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>

namespace srgrad::cli {
namespace {

constexpr const char* erase_line = "\r\033[K";

std::atomic<int> pending_signal = 0;

// A signal that the program was started ignoring, as a shell's background job is, stays ignored.
void handle_interrupts_with(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) {
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

void on_interrupt(int number) {
  pending_signal = number;
  if (number == SIGINT) std::signal(SIGINT, SIG_DFL);
}

}  // namespace

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

bool is_terminal() { return isatty(STDERR_FILENO) != 0; }

void say(std::string_view message) {
  std::string line(message);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  std::fprintf(stderr, "%s%s\n", is_terminal() ? erase_line : "", line.c_str());
}

Progress::~Progress() { erase(); }

void Progress::erase() {
  if (shown_) std::fputs(erase_line, stderr);
  shown_ = false;
}

void Progress::show_share(std::string_view what, double fraction, Clock::time_point start) {
  const double spent = seconds_since(start);
  if (spent < next_second_ || fraction <= 0) return;
  next_second_ = spent + 0.2;
  show(fmt::format("{} {:.0f}%", what, 100 * fraction), fraction, spent * (1 - fraction) / fraction);
}

void Progress::show(std::string_view what, double fraction, double seconds_left) {
  if (!is_terminal()) return;
  constexpr int width = 20;
  const std::string bar(static_cast<size_t>(std::clamp(fraction, 0.0, 1.0) * width), '#');
  fmt::print(stderr, "{}[{:{}}] {}, about {} left", erase_line, bar, width, what,
             describe_duration(seconds_left));
  shown_ = true;
}

std::string describe_duration(double seconds) {
  const long whole = std::lround(std::max(seconds, 1.0));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

DeferredInterrupt::DeferredInterrupt() { handle_interrupts_with(on_interrupt); }

DeferredInterrupt::~DeferredInterrupt() {
  handle_interrupts_with(SIG_DFL);
  if (is_pending()) std::raise(pending_signal);
}

bool DeferredInterrupt::is_pending() { return pending_signal != 0; }

}  // namespace srgrad::cli
