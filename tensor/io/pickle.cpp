// A pickle is a program for a stack machine. This one knows the opcodes that torch.save emits.
#include "tensor/io/pickle.h"

#include <cstring>
#include <unordered_map>
#include <utility>

namespace srgrad::io {
namespace {

using Kind = Pickled::Kind;
using Items = std::vector<Pickled*>;

constexpr Index max_opcodes = 1 << 21;  // About 70,000 tensors.
constexpr size_t max_name_length = 1024;
constexpr size_t max_arguments = 16;

// The names are those of Python's pickletools.
// clang-format off
enum class Op : std::uint8_t {
  proto = 0x80, frame = 0x95, stop = '.', mark = '(',
  none = 'N', newtrue = 0x88, newfalse = 0x89, binfloat = 'G',
  binint = 'J', binint1 = 'K', binint2 = 'M', long1 = 0x8a,
  binunicode = 'X', short_binunicode = 0x8c, binstring = 'T', short_binstring = 'U',
  empty_tuple = ')', tuple1 = 0x85, tuple2 = 0x86, tuple3 = 0x87, tuple = 't',
  empty_list = ']', append = 'a', appends = 'e',
  empty_dict = '}', setitem = 's', setitems = 'u',
  binput = 'q', long_binput = 'r', memoize = 0x94, binget = 'h', long_binget = 'j',
  global = 'c', stack_global = 0x93, reduce = 'R', build = 'b', binpersid = 'Q',
};
// clang-format on

class Machine {
 public:
  Machine(ByteReader& reader, std::deque<Pickled>& objects, void (*check_global)(std::string_view))
      : reader_(reader), objects_(objects), check_global_(check_global) {}

  const Pickled* run() {
    for (Index count = 0; count < max_opcodes; ++count) {
      const auto op = reader_.take<Op>();
      if (op == Op::stop) return pop();
      execute(op);
    }
    fail("its pickle is over the limit of {} opcodes", max_opcodes);
  }

 private:
  void execute(Op op) {
    // clang-format off
    switch (op) {
      case Op::stop: return;
      case Op::proto: reader_.take(1); return;
      case Op::frame: reader_.take(8); return;
      case Op::mark: return marks_.push_back(stack_.size());

      case Op::none: return push({});
      case Op::binfloat: reader_.take(sizeof(double)); return push({});
      case Op::newtrue: return push({Kind::integer, 1});
      case Op::newfalse: return push({Kind::integer, 0});
      case Op::binint: return push({Kind::integer, reader_.take<std::int32_t>()});
      case Op::binint1: return push({Kind::integer, reader_.take<std::uint8_t>()});
      case Op::binint2: return push({Kind::integer, reader_.take<std::uint16_t>()});
      case Op::long1: return push_long(reader_.take(reader_.take<std::uint8_t>()));
      case Op::binunicode:
      case Op::binstring: return push_string(reader_.take<std::uint32_t>());
      case Op::short_binunicode:
      case Op::short_binstring: return push_string(reader_.take<std::uint8_t>());

      case Op::empty_list:
      case Op::empty_tuple: return push_sequence({});
      case Op::tuple1: return push_sequence(pop(1));
      case Op::tuple2: return push_sequence(pop(2));
      case Op::tuple3: return push_sequence(pop(3));
      case Op::tuple: return push_sequence(pop_to_mark());
      case Op::append: return extend(Kind::sequence, pop(1));
      case Op::appends: return extend(Kind::sequence, pop_to_mark());
      case Op::empty_dict: return push({Kind::dictionary});
      case Op::setitem: return extend(Kind::dictionary, pop(2));
      case Op::setitems: return extend(Kind::dictionary, pop_to_mark());

      case Op::binput: return remember(reader_.take<std::uint8_t>());
      case Op::long_binput: return remember(reader_.take<std::uint32_t>());
      case Op::memoize: return remember(memo_.size());
      case Op::binget: return recall(reader_.take<std::uint8_t>());
      case Op::long_binget: return recall(reader_.take<std::uint32_t>());

      case Op::global: return push_global_from_lines();
      case Op::stack_global: return push_global_from_stack();
      case Op::reduce: return push_call();
      case Op::build: pop(); return;  // A state dict's attributes, such as its layers' versions.
      case Op::binpersid: return push({Kind::reference, 0, {}, arguments(*pop())});
    }
    // clang-format on
    fail("its pickle has opcode {:#04x}, which no dictionary of tensors needs", static_cast<int>(op));
  }

  void push(Pickled object) { stack_.push_back(&objects_.emplace_back(std::move(object))); }
  void push_string(std::uint32_t length) { push({Kind::string, 0, std::string(reader_.take(length))}); }
  void push_sequence(Items items) { push({Kind::sequence, 0, {}, std::move(items)}); }

  void push_long(std::string_view bytes) {  // Little-endian two's complement, of any length.
    if (bytes.size() > sizeof(Index)) return push({});
    Index value = !bytes.empty() && (bytes.back() & 0x80) != 0 ? -1 : 0;
    std::memcpy(&value, bytes.data(), bytes.size());
    push({Kind::integer, value});
  }

  void push_global(std::string_view module, std::string_view name) {
    std::string full =
        fmt::format("{}.{}", module.substr(0, max_name_length), name.substr(0, max_name_length));
    check_global_(full);
    push({Kind::global, 0, std::move(full)});
  }
  void push_global_from_lines() {
    const std::string_view module = reader_.take_line();
    push_global(module, reader_.take_line());
  }
  void push_global_from_stack() {
    const Items parts = pop(2);
    push_global(parts[0]->as(Kind::string).text, parts[1]->as(Kind::string).text);
  }

  void push_call() {
    const Items parts = pop(2);
    const std::string& function = parts[0]->as(Kind::global).text;
    if (function != "collections.OrderedDict") return push({Kind::call, 0, function, arguments(*parts[1])});

    // Python 3 fills the dictionary afterwards. Python 2 passes it a list of pairs, which is used up here.
    push({Kind::dictionary});
    for (Pickled* pairs : arguments(*parts[1])) {
      for (const Pickled* pair : std::exchange(pairs->items, {})) extend(Kind::dictionary, arguments(*pair));
    }
  }

  static const Items& arguments(const Pickled& tuple) {
    SRGRAD_REQUIRE(tuple.items.size() <= max_arguments,
                   "its pickle is corrupt: a call has too many arguments");
    return tuple.as(Kind::sequence).items;
  }

  void extend(Kind kind, const Items& items) {
    SRGRAD_REQUIRE(top()->kind == kind && (kind == Kind::sequence || items.size() % 2 == 0),
                   "its pickle is corrupt: items are added to the wrong kind of object");
    top()->items.insert(top()->items.end(), items.begin(), items.end());
  }

  void remember(size_t key) { memo_[key] = top(); }
  void recall(size_t key) {
    SRGRAD_REQUIRE(memo_.contains(key), "its pickle is corrupt: object {} is used before it is made", key);
    stack_.push_back(memo_[key]);
  }

  void require_depth(size_t count) const {
    SRGRAD_REQUIRE(count <= stack_.size(), "its pickle is corrupt: the stack runs out");
  }
  Pickled* top() const {
    require_depth(1);
    return stack_.back();
  }
  Pickled* pop() { return pop(1).front(); }
  Items pop(size_t count) {
    require_depth(count);
    Items items(stack_.end() - static_cast<Index>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }
  Items pop_to_mark() {
    SRGRAD_REQUIRE(!marks_.empty(), "its pickle is corrupt: a mark is missing");
    const size_t mark = marks_.back();
    marks_.pop_back();
    require_depth(mark);
    return pop(stack_.size() - mark);
  }

  ByteReader& reader_;
  std::deque<Pickled>& objects_;
  void (*check_global_)(std::string_view);
  Items stack_;
  std::vector<size_t> marks_;
  std::unordered_map<size_t, Pickled*> memo_;
};

}  // namespace

const Pickled& Pickled::as(Kind expected) const {
  SRGRAD_REQUIRE(kind == expected, "its pickle is corrupt: an object is of the wrong kind");
  return *this;
}

const Pickled& Pickled::item(size_t index, Kind expected) const {
  SRGRAD_REQUIRE(index < items.size(), "its pickle is corrupt: an item is missing");
  return items[index]->as(expected);
}

Pickle::Pickle(ByteReader& reader, void (*check_global)(std::string_view))
    : root_(Machine(reader, objects_, check_global).run()) {}

}  // namespace srgrad::io
