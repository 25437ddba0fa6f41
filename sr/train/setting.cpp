#include "sr/train/setting.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace srgrad::sr {
namespace {

template <class Number>
bool parse(const std::string& text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size();
}

template <class Number>
Number number_within(const std::string& text, const Setting::Range& range) {
  constexpr bool whole = std::is_integral_v<Number>;
  double real = 0;
  SRGRAD_REQUIRE(
      parse(text, real) && range.low <= real && real <= range.high && (!whole || real == std::floor(real)),
      "expected a {}number from {} to {}, got '{}'", whole ? "whole " : "", range.low, range.high, text);
  Number exact = 0;  // A seed has more digits than a double, and a step count may be written 1e5.
  return parse(text, exact) ? exact : static_cast<Number>(real);
}

// The fewest letters to insert, delete or replace to make one word of the other.
size_t edit_distance(const std::string& from, const std::string& to) {
  std::vector<size_t> row(to.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string Setting::flag() const {
  std::string name = "--" + key;
  std::ranges::replace(name, '_', '-');
  return name;
}

std::string Setting::kind() const {
  if (const auto* words = std::get_if<std::string>(&accepts)) return *words;
  return std::holds_alternative<Index*>(target) ? "N" : "X";
}

std::string Setting::text() const {
  if (const auto* path = std::get_if<Path*>(&target)) return (*path)->string();
  if (const auto* words = std::get_if<std::string*>(&target)) return **words;
  if (const auto* count = std::get_if<Index*>(&target)) return std::to_string(**count);
  return fmt::format("{}", *std::get<double*>(target));
}

void Setting::set(const std::string& text) const {
  const auto store = [&]<class Value>(Value* value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      *value = number_within<Value>(text, std::get<Range>(accepts));
    } else {
      const auto& words = std::get<std::string>(accepts);
      const bool is_choice = words.contains('|');
      const bool is_listed = !text.contains('|') && ('|' + words + '|').contains('|' + text + '|');
      SRGRAD_REQUIRE(!text.empty(), "expected a value, got an empty one");
      SRGRAD_REQUIRE(!is_choice || is_listed, "expected {}, got '{}'", words, text);
      *value = text;
    }
  };
  std::visit(store, target);
}

bool Setting::has_value() const {
  const auto* range = std::get_if<Range>(&accepts);
  return range != nullptr ? range->low <= 0 || text() != "0" : !text().empty();
}

const Setting& find_setting(const Settings& settings, const std::string& key) {
  // A key within a longer name counts as near, so that "batch_size" finds the batch.
  const auto remoteness = [&](const Setting& setting) {
    const bool is_part = key.starts_with(setting.key + '_') || key.ends_with('_' + setting.key);
    return std::min<size_t>(edit_distance(key, setting.key), is_part ? 3 : key.size() + 3);
  };
  const Setting& nearest = *std::ranges::min_element(settings, {}, remoteness);
  if (nearest.key == key) return nearest;
  if (key == "lr" || key == "rate" || key == "learning_rate") {
    fail("there is no setting '{}'; did you mean 'muon_rate' or 'adam_rate'?", key);
  }
  fail("there is no setting '{}'; did you mean '{}'?", key, nearest.key);
}

void set_values(const Settings& settings, const SettingValues& values) {
  for (const auto& entry : values) {
    const Setting& setting = find_setting(settings, entry.first);
    naming_file(setting.key, [&] { setting.set(entry.second); });
  }
}

}  // namespace srgrad::sr
