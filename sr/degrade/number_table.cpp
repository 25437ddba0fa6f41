#include "sr/degrade/number_table.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <string>

namespace srgrad::sr {
namespace {

constexpr auto nowhere = std::string::npos;

struct Line {
  Index number;
  std::string text;
};

std::string_view trim(std::string_view text, std::string_view blanks = " \t") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

template <class Visit>
void for_each_part(std::string_view text, char separator, const Visit& visit) {
  for (size_t end = 0; (end = text.find(separator)) != nowhere; text.remove_prefix(end + 1)) {
    visit(text.substr(0, end));
  }
  visit(text);
}

// ASCII, with '\n' after each line.
std::string plain_text(std::string_view text) {
  std::string narrow;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    std::ranges::remove_copy(text.substr(2), std::back_inserter(narrow), '\0');
    text = narrow;
  }
  // A byte-order mark, a minus sign, a space that does not break, and the ends of lines.
  constexpr std::pair<std::string_view, char> stand_ins[] = {
      {"\xEF\xBB\xBF", ' '}, {"\xE2\x88\x92", '-'}, {"\xC2\xA0", ' '}, {"\r\n", '\n'}, {"\r", '\n'}};
  std::string plain;
  while (!text.empty()) {
    const auto* found =
        std::ranges::find_if(stand_ins, [&](auto pair) { return text.starts_with(pair.first); });
    const bool is_plain = found == std::end(stand_ins);
    plain += is_plain ? text.front() : found->second;
    text.remove_prefix(is_plain ? 1 : found->first.size());
  }
  return plain;
}

// A line without its comment and quotes.
std::string bare(std::string_view line) {
  std::string kept;
  bool quoted = false;
  for (size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    // A spreadsheet's #DIV/0! or #N/A is no comment: it stays, to be refused as a cell.
    const auto is_error_cell = [&](std::string_view name) { return line.substr(at + 1).starts_with(name); };
    constexpr std::string_view errors[] = {"DIV/", "N/A", "NAME?", "NULL!", "NUM!", "REF!", "VALUE!"};
    if (c == '#' && std::ranges::none_of(errors, is_error_cell)) break;
    quoted ^= c == '"';
    if (c != '"') kept += quoted && c == ',' ? '.' : c;
  }
  return kept;
}

// The lines that hold cells.
std::vector<Line> lines_of(std::string_view text) {
  std::vector<Line> lines;
  Index number = 0;
  for_each_part(text, '\n', [&](std::string_view line) {
    ++number;
    std::string kept = bare(line);
    const std::string_view content = trim(kept, " ");
    if (!content.empty() && !content.starts_with("```") && !content.starts_with("sep=")) {
      lines.push_back({number, std::move(kept)});
    }
  });
  return lines;
}

// In [[1, 2], [3, 4]] a closing bracket ends a row, and a long row may take several lines. In [1 2; 3 4] a
// semicolon does, or the end of a line. "k = np.array(" before and ") / 16;" after them change no kernel.
std::vector<Line> unbracket(const std::vector<Line>& lines) {
  std::string text;
  for (const Line& line : lines) text += line.text + '\n';
  const size_t open = text.find('[');
  const size_t close = text.rfind(']');
  if (open == nowhere || close == nowhere || close < open) return lines;
  const std::string_view before = trim(std::string_view(text).substr(0, open), " \t\n");
  const bool is_assigned = before.empty() || before.ends_with('=') || before.ends_with('(');
  if (!is_assigned || text.find_first_not_of(" \t\n);/.0123456789", close + 1) != nowhere) return lines;

  const bool nested = std::ranges::count(text, '[') > 1;
  std::vector<Line> rows{{lines.front().number, ""}};
  size_t line = 0;
  for (size_t at = 0; at < close; ++at) {
    const char c = text[at];
    if (c == '\n') ++line;
    if (at <= open) continue;
    if (c == ']' || c == ';' || (c == '\n' && !nested)) rows.emplace_back();
    rows.back().number = lines[line].number;
    rows.back().text += std::string_view("[],;\n\t").find(c) == nowhere ? c : ' ';
  }
  std::erase_if(rows, [](const Line& row) { return trim(row.text).empty(); });
  return rows;
}

bool is_heading(const Line& line) {
  std::string start(trim(line.text, " \t,;").substr(0, 3));
  for (char& c : start) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return start.empty() || (start[0] >= 'a' && start[0] <= 'z' && start != "nan" && start != "inf");
}

// A space stands for any run of spaces and tabs.
char separator_of(const std::vector<Line>& lines) {
  const auto has = [&](const char* part) {
    return std::ranges::any_of(lines, [&](const Line& line) { return line.text.find(part) != nowhere; });
  };
  if (has(";")) return ';';
  const bool decimal_commas = has("\t") && !has(", ") && !has(",\t");
  if (has(",") && !decimal_commas) return ',';
  const auto has_space = [](const Line& line) { return trim(line.text).find(' ') != nowhere; };
  return has("\t") && std::ranges::none_of(lines, has_space) ? '\t' : ' ';
}

struct Row {
  Index line = 0;
  Index indent = 0;  // The empty cells before the numbers.
  bool ends_empty = false;
  std::vector<double> numbers;
};

Row parse_row(Line line, char separator) {
  if (separator != ',') std::ranges::replace(line.text, ',', '.');
  if (separator == ' ') std::ranges::replace(line.text, '\t', ' ');
  Row row{line.number};
  for_each_part(line.text, separator, [&](std::string_view cell) {
    if (trim(cell).empty()) {
      if (separator == ' ') return;
      row.ends_empty = !row.numbers.empty();
      row.indent += row.numbers.empty() ? 1 : 0;
      return;
    }
    SRGRAD_REQUIRE(!row.ends_empty, "expected a number, got an empty cell: write 0 there");
    row.numbers.push_back(parse_number(cell));
  });
  return row;
}

// pandas heads a table with its columns' numbers, and both it and R put each row's number first.
void drop_numbering(std::vector<Row>& rows, bool has_heading) {
  const auto counts_up = [](const std::vector<double>& numbers, double next) {
    return numbers.size() > 1 &&
           std::ranges::all_of(numbers, [&](double number) { return number == next++; });
  };
  if (rows.size() == rows[0].numbers.size() + 1 && counts_up(rows[0].numbers, 0)) {
    rows.erase(rows.begin());
    has_heading = true;
  }
  std::vector<double> firsts;
  for (const Row& row : rows) {
    if (row.numbers.size() == rows.size() + 1) firsts.push_back(row.numbers[0]);
  }
  if (has_heading && firsts.size() == rows.size() && (counts_up(firsts, 0) || counts_up(firsts, 1))) {
    for (Row& row : rows) row.numbers.erase(row.numbers.begin());
  }
}

}  // namespace

double parse_number(std::string_view text) {
  text = trim(text);
  const auto parse_part = [&](std::string_view part) {
    if (part.starts_with('+')) part.remove_prefix(1);
    double value = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), value);
    if (error == std::errc() && end == part.data() + part.size()) return value;
    std::string shown(text.substr(0, 24));
    std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
    fail("expected a number, got '{}'", shown);
  };
  const size_t slash = text.find('/');
  if (slash == nowhere) return parse_part(text);
  return parse_part(text.substr(0, slash)) / parse_part(text.substr(slash + 1));
}

Tensor parse_number_table(std::string_view text) {
  SRGRAD_REQUIRE(text.size() <= max_table_bytes, "expected at most {} MiB of text", max_table_bytes >> 20);
  std::vector<Line> lines = unbracket(lines_of(plain_text(text)));
  std::string dropped;  // The last thing that was, for the message.
  const auto body = std::ranges::find_if_not(lines, is_heading);
  const bool has_heading = body != lines.begin() && body != lines.end();
  if (has_heading) {
    dropped = fmt::format("line {} does not start with a number", body[-1].number);
    lines.erase(lines.begin(), body);
  }

  const char separator = separator_of(lines);
  std::vector<Row> rows;
  for (const Line& line : lines) {
    try {
      rows.push_back(parse_row(line, separator));
    } catch (const Error& error) {
      fail("line {}: {}", line.number, error.what());
    }
    if (!rows.back().numbers.empty()) continue;
    rows.pop_back();
    dropped = fmt::format("line {} has only empty cells", line.number);
  }
  if (rows.empty()) return Tensor::zeros({0, 0}, DType::float64);
  drop_numbering(rows, has_heading);

  const size_t columns = rows[0].numbers.size();
  std::vector<double> values;
  for (const Row& row : rows) {
    SRGRAD_REQUIRE(row.indent == rows[0].indent,
                   "line {}: expected a number, got an empty cell: write 0 there",
                   (row.indent > rows[0].indent ? row : rows[0]).line);
    SRGRAD_REQUIRE(row.numbers.size() == columns, "line {}: expected {} numbers as in line {}, got {}",
                   row.line, columns, rows[0].line, row.numbers.size());
    values.append_range(row.numbers);
  }
  if (rows[0].indent > 0) dropped = "the first column is empty";
  if (std::ranges::all_of(rows, &Row::ends_empty)) dropped = "the last column is empty";
  SRGRAD_REQUIRE(dropped.empty() || rows.size() == columns,
                 "{}, and the rest is not square ({} rows of {}): fill it with numbers or delete it", dropped,
                 rows.size(), columns);
  return Tensor::from(values, {std::ssize(rows), static_cast<Index>(columns)});
}

}  // namespace srgrad::sr
