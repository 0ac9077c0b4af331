#include "runtime/device/cuda/ptx.h"

#include <fmt/format.h>

#include <utility>

#include "runtime/kernels/data_type.h"

namespace collc::cuda {
namespace {

using Operation = KernelKind::Operation;

constexpr std::array<std::string_view, 7> kOperationNames{"copy", "sum",  "prod",       "min",
                                                          "max",  "mean", "finish_mean"};

/// Each thread takes every `stride`-th unit. It loads the unit of `a` into the words %a0... and that of `b`
/// into %b0..., and leaves the result in the former.
constexpr std::string_view kKernel = R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry {name}(.param .u64 p_dst, .param .u64 p_twin, .param .u64 p_a, .param .u64 p_b, .param .u64 p_units,
  .param .u64 p_argument)
{{
  .reg .pred %more, %has_twin, %first;
  .reg .b16 %half;
  .reg .b32 %block, %blocks, %thread, %threads, %argument, %m, %n, %least;
  .reg .b64 %dst, %twin, %from_a, %from_b, %units, %unit, %stride, %offset, %at;
  .reg .b{word} %a<4>, %b<4>, %x, %y, %t, %u, %for_a, %for_b, %for_both;
  ld.param.u64 %dst, [p_dst];
  ld.param.u64 %twin, [p_twin];
  ld.param.u64 %from_a, [p_a];
  ld.param.u64 %from_b, [p_b];
  ld.param.u64 %units, [p_units];
  ld.param.u32 %argument, [p_argument];
{set_up}  setp.ne.u64 %has_twin, %twin, 0;
  mov.u32 %block, %ctaid.x;
  mov.u32 %blocks, %nctaid.x;
  mov.u32 %thread, %tid.x;
  mov.u32 %threads, %ntid.x;
  cvt.u64.u32 %unit, %thread;
  mad.wide.u32 %unit, %block, %threads, %unit;
  mul.wide.u32 %stride, %blocks, %threads;
NEXT:
  setp.lt.u64 %more, %unit, %units;
  @!%more ret;
  mul.lo.u64 %offset, %unit, {unit_bytes};
  add.u64 %at, %from_a, %offset;
  ld.global.{access} {a}, [%at];
{body}  add.u64 %at, %dst, %offset;
  st.global.{access} [%at], {a};
  add.u64 %at, %twin, %offset;
  @%has_twin st.global.{access} [%at], {a};
  add.u64 %unit, %unit, %stride;
  bra NEXT;
}}
)";

class KernelWriter {
 public:
  explicit KernelWriter(KernelKind kind)
      : kind_(kind),
        element_bits_(8 * static_cast<int>(size_of(kind.type))),
        word_bits_(std::max(element_bits_, 32)),
        unit_bits_(kind.vectors ? 8 * static_cast<int>(KernelKind::kVectorBytes) : element_bits_),
        words_(std::max(unit_bits_ / word_bits_, 1)) {}

  std::string write() {
    if (kind_.operation == Operation::mean) find_weights();
    if (kind_.operation == Operation::finish_mean) find_divisor();
    const std::string set_up = std::exchange(body_, "");
    if (has_second_input()) {
      add("add.u64 %at, %from_b, %offset");
      add("ld.global.{} {}, [%at]", access(), unit_registers('b'));
    }
    for (int bit = 0; bit < unit_bits_ && kind_.operation != Operation::copy; bit += element_bits_)
      combine_element(bit / word_bits_, bit % word_bits_);
    return fmt::format(kKernel, fmt::arg("name", kind_.name()), fmt::arg("word", word_bits_),
                       fmt::arg("unit_bytes", unit_bits_ / 8), fmt::arg("access", access()),
                       fmt::arg("a", unit_registers('a')), fmt::arg("set_up", set_up),
                       fmt::arg("body", body_));
  }

 private:
  template <class... Arguments>
  void add(fmt::format_string<Arguments...> instruction, Arguments&&... arguments) {
    body_ += "  " + fmt::format(instruction, std::forward<Arguments>(arguments)...) + ";\n";
  }

  bool has_second_input() const {
    return kind_.operation != Operation::copy && kind_.operation != Operation::finish_mean;
  }
  bool is_float() const { return !is_integer(kind_.type); }
  bool is_signed() const { return name_of(kind_.type).starts_with("int"); }
  /// In which elements are computed.
  std::string word_type() const {
    return fmt::format("{}{}", is_float() ? 'f' : is_signed() ? 's' : 'u', word_bits_);
  }

  std::string access() const {
    return kind_.vectors ? fmt::format("v{}.b{}", words_, word_bits_) : fmt::format("u{}", element_bits_);
  }

  std::string unit_registers(char letter) const {
    std::string list = fmt::format("%{}0", letter);
    for (int word = 1; word < words_; ++word) list += fmt::format(", %{}{}", letter, word);
    return kind_.vectors ? "{" + list + "}" : list;
  }

  void combine_element(int word, int bit) {
    widen("%x", fmt::format("%a{}", word), bit);
    if (has_second_input()) widen("%y", fmt::format("%b{}", word), bit);
    is_float() ? combine_floats() : combine_integers();
    narrow(fmt::format("%a{}", word), bit);
  }

  void widen(std::string_view to, std::string_view word, int bit) {
    if (element_bits_ == word_bits_) return add("mov.b{} {}, {}", word_bits_, to, word);
    add("bfe.{}32 {}, {}, {}, {}", is_signed() ? 's' : 'u', to, word, bit, element_bits_);
    if (kind_.type == DataType::bfloat16) add("shl.b32 {0}, {0}, 16", to);
    if (kind_.type != DataType::float16) return;
    add("cvt.u16.u32 %half, {}", to);
    add("cvt.f32.f16 {}, %half", to);
  }

  void narrow(std::string_view word, int bit) {
    if (element_bits_ == word_bits_) return add("mov.b{} {}, %x", word_bits_, word);
    if (kind_.type == DataType::float16) {
      add("cvt.rn.f16.f32 %half, %x");
      add("cvt.u32.u16 %x, %half");
    } else if (kind_.type == DataType::bfloat16) {
      // To nearest, ties to even, which GPUs before Ampere have no instruction for. A NaN would round to
      // zero.
      add("setp.nan.f32 %first, %x, %x");
      add("bfe.u32 %t, %x, 16, 1");
      add("add.u32 %t, %t, 0x7fff");
      add("add.u32 %t, %t, %x");
      add("selp.b32 %x, 0x7fc00000, %t, %first");
      add("shr.u32 %x, %x, 16");
    }
    add("bfi.b32 {0}, %x, {0}, {1}, {2}", word, bit, element_bits_);
  }

  void combine_integers() {
    constexpr std::array<std::string_view, 5> kInstructions{"", "add", "mul.lo", "min", "max"};
    add("{}.{} %x, %x, %y", kInstructions[static_cast<int>(kind_.operation)], word_type());
  }

  void combine_floats() {
    if (kind_.operation == Operation::min || kind_.operation == Operation::max) return pick_extreme();
    if (kind_.operation == Operation::mean) return add_weighted();
    if (kind_.operation == Operation::finish_mean) return divide();
    add("{}.rn.{} %x, %x, %y", kind_.operation == Operation::sum ? "add" : "mul", word_type());
  }

  /// As `extreme_of`.
  void pick_extreme() {
    const bool is_min = kind_.operation == Operation::min;
    add("{}.b{} %t, %x, %y", is_min ? "or" : "and", word_bits_);
    add("setp.nan.{} %first, %x, %y", word_type());
    add("selp.b{} %t, {}, %t, %first", word_bits_, word_bits_ == 32 ? "0x7fc00000" : "0x7ff8000000000000");
    add("setp.{}.{} %first, %y, %x", is_min ? "lt" : "gt", word_type());
    add("selp.b{} %t, %y, %t, %first", word_bits_);
    add("setp.{}.{} %first, %x, %y", is_min ? "lt" : "gt", word_type());
    add("selp.b{} %x, %x, %t, %first", word_bits_);
  }

  void set_to_halved_one(std::string_view to, std::string_view halvings) {
    add("shl.b32 {0}, 1, {0}", halvings);
    add("cvt.rn.{}.u32 {}, {}", word_type(), to, halvings);
    add("rcp.rn.{0} {1}, {1}", word_type(), to);
  }

  /// This and `add_weighted` do what `MeanWeights` does.
  void find_weights() {
    add("and.b32 %m, %argument, 255");
    add("shr.u32 %n, %argument, 8");
    add("min.u32 %least, %m, %n");
    add("sub.u32 %m, %m, %least");
    add("sub.u32 %n, %n, %least");
    set_to_halved_one("%for_a", "%m");
    set_to_halved_one("%for_b", "%n");
    set_to_halved_one("%for_both", "%least");
  }

  void add_weighted() {
    add("mul.rn.{} %x, %x, %for_a", word_type());
    add("mul.rn.{} %y, %y, %for_b", word_type());
    add("add.rn.{} %t, %x, %y", word_type());
    add("testp.infinite.{} %first, %t", word_type());
    for (const char* value : {"%t", "%x", "%y"}) add("mul.rn.{0} {1}, {1}, %for_both", word_type(), value);
    add("add.rn.{} %x, %x, %y", word_type());
    add("selp.b{} %x, %x, %t, %first", word_bits_);
  }

  /// This and `divide` do what `finish_mean` does.
  void find_divisor() {
    add("sub.u32 %m, %argument, 1");
    add("clz.b32 %m, %m");
    add("sub.u32 %m, 32, %m");
    set_to_halved_one("%for_both", "%m");
    add("cvt.rn.{}.u32 %t, %argument", word_type());
    add("mul.rn.{} %for_both, %for_both, %t", word_type());
  }

  void divide() {
    const std::string_view largest = kind_.type == DataType::float16    ? "0f477fe000"
                                     : kind_.type == DataType::bfloat16 ? "0f7f7f0000"
                                     : kind_.type == DataType::float32  ? "0f7f7fffff"
                                                                        : "0d7fefffffffffffff";
    add("div.rn.{} %t, %x, %for_both", word_type());
    add("abs.{} %u, %t", word_type());
    add("min.{} %u, %u, {}", word_type(), largest);
    add("copysign.{} %t, %t, %u", word_type());
    add("testp.finite.{} %first, %x", word_type());
    add("selp.b{} %x, %t, %x, %first", word_bits_);
  }

  KernelKind kind_;
  int element_bits_;
  int word_bits_;  ///< of a register
  int unit_bits_;
  int words_;
  std::string body_;
};

}  // namespace

std::vector<KernelKind> KernelKind::all() {
  std::vector<KernelKind> kinds;
  for (std::size_t operation = 0; operation < kOperationNames.size(); ++operation) {
    for (int type = 0; type <= static_cast<int>(DataType::uint16); ++type) {
      if (static_cast<Operation>(operation) >= Operation::mean && is_integer(static_cast<DataType>(type)))
        continue;
      for (const bool vectors : {false, true})
        kinds.push_back({static_cast<Operation>(operation), static_cast<DataType>(type), vectors});
    }
  }
  return kinds;
}

std::string KernelKind::name() const {
  return fmt::format("collc_{}_{}_{}", kOperationNames[static_cast<int>(operation)], name_of(type),
                     vectors ? "vectors" : "elements");
}

std::string ptx_of(KernelKind kind) { return KernelWriter(kind).write(); }

}  // namespace collc::cuda
