#include "sr/train/run_log.h"

#include <array>
#include <charconv>
#include <sstream>

namespace srgrad::sr {
namespace {

struct Column {
  std::string_view name;
  double LogRow::* value;
  int digits;
};

constexpr std::array<Column, 8> columns = {{{"step", &LogRow::step, 12},
                                            {"loss", &LogRow::loss, 6},
                                            {"skipped", &LogRow::skipped, 12},
                                            {"seconds", &LogRow::seconds, 6},
                                            {"rate_factor", &LogRow::rate_factor, 6},
                                            {"discriminator_loss", &LogRow::discriminator_loss, 6},
                                            {"val_psnr", &LogRow::val_psnr, 6},
                                            {"val_ssim", &LogRow::val_ssim, 6}}};

template <class Cell>
std::string line_of(const Cell& cell) {
  std::string line;
  for (const Column& column : columns) line += std::string(cell(column)) + ',';
  line.back() = '\n';
  return line;
}

std::string to_line(const LogRow& row) {
  return line_of([&](const Column& column) {
    return std::isnan(row.*column.value) ? "" : fmt::format("{:.{}g}", row.*column.value, column.digits);
  });
}

LogRow parse_row(const std::string& line) {
  LogRow row;
  std::istringstream cells(line);
  for (const Column& column : columns) {
    std::string cell;
    std::getline(cells, cell, ',');
    std::from_chars(cell.data(), cell.data() + cell.size(), row.*column.value);
  }
  return row;
}

}  // namespace

RunLog::RunLog(Path path, Index step) : path_(std::move(path)) {
  std::string kept = line_of([](const Column& column) { return column.name; });
  std::istringstream lines(step > 0 && std::filesystem::exists(path_) ? read_file(path_) : "");
  for (std::string line; std::getline(lines, line) && !lines.eof();) {  // A line without an end was cut off.
    const LogRow row = parse_row(line);
    if (row.step <= static_cast<double>(step)) kept += to_line(rows_.emplace_back(row));
  }
  write_file(path_, kept);
  file_.open(path_, std::ios::app);
}

void RunLog::add(const LogRow& row) {
  file_ << to_line(rows_.emplace_back(row)) << std::flush;
  SRGRAD_REQUIRE(file_.good(), "cannot write {}", path_.string());
}

}  // namespace srgrad::sr
