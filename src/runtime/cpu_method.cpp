// Compiled once for each method, whose number is REPROSUM_METHOD.
#include "dispatch.hpp"

namespace reprosum::runtime {
namespace {

using method = method_numbered<REPROSUM_METHOD>::type;
using counted = detail::counted_state<method>;
using detail::state;

struct target {
  using call = detail::blocking_call;
  static on_cpu executor(const place& at) { return at.cpu; }
};

const counted& state_at(const void* memory) { return *static_cast<const counted*>(memory); }

counted with_count(const state<method>& sum, u64 terms) {
  counted result{0, sum};
  result.count(terms);
  return result;
}

void merge(void* into, const void* other) {
  detail::check_room(state_at(into), state_at(other).terms);
  static_cast<counted*>(into)->merge(state_at(other));
}

u64 value(const void* memory, bool as_mean, detail::number_type type) {
  const counted& sum = state_at(memory);
  detail::check_room(sum, 0);
  if (!as_mean) return value_bits(format_of(type), sum.bins);
  const detail::epilogue mean{detail::statistic::mean, false, false, sum.terms, 0};
  const detail::cpu::default_float_mode mode;
  detail::pass only = mean.first_pass();
  return mean.advance(only, sum.bins, type);
}

std::vector<unsigned char> to_bytes(const void* memory) {
  return detail::bytes::write(state_at(memory));
}

void from_bytes(const void* data, std::size_t size, void* memory) {
  *static_cast<counted*>(memory) =
      detail::bytes::read<method>(static_cast<const unsigned char*>(data), size);
}

void of_rows(const on_cpu& cpu, detail::input_array x, const detail::row_layout& layout,
             void* states) {
  using adder = detail::cpu::block_adder<method, detail::plain_terms>;
  if (layout.rows.size == 0) return;
  const detail::cpu::row_jobs jobs(cpu, layout, adder::blocks_for(layout));
  const auto sums = detail::cpu::sum_jobs<method>(jobs, detail::plain_terms{x}, layout, {}, nullptr,
                                                  cpu.instruction_set());
  for (u64 row = 0; row < layout.rows.size; ++row) {
    static_cast<counted*>(states)[layout.row_start(row).out] =
        with_count(sums[row], layout.terms.size);
  }
}

// Each group counts all terms, as group_sum's own limit does.
u64 of_groups(const on_cpu& cpu, const detail::indexed_sums& problem, void* states) {
  return detail::cpu::bucket_summer<method>(cpu, problem)
      .run(0, [&](u64 key, const state<method>& sum) {
        static_cast<counted*>(states)[key] = with_count(sum, problem.n);
      });
}

void scan_from(const on_cpu& cpu, const prefixes& it, const void* starts) {
  const detail::scan_problem<method> problem{it.x, it.layout, it.out, it.exclusive, {}};
  if (has_results(problem)) detail::cpu::perform(cpu, problem, static_cast<const counted*>(starts));
}

}  // namespace

template <>
const operation_table& cpu_operations<REPROSUM_METHOD>() {
  return dispatch<target, method>::table();
}

template <>
const state_table& state_operations<REPROSUM_METHOD>() {
  static const state_table all{detail::comm::kind_of<method>(),
                               merge,
                               value,
                               to_bytes,
                               from_bytes,
                               of_rows,
                               of_groups,
                               scan_from};
  return all;
}

}  // namespace reprosum::runtime
