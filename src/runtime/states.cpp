// Accumulators, and arrays of states.
#include <reprosum/api/indexed.hpp>

#include "requests.hpp"

namespace reprosum::runtime {
namespace {

detail::input_array real_input_of(const array& x, reprosum_method how) {
  if (is_complex(x.type))
    throw unsupported("an accumulator takes real numbers; give each part its own");
  return input_of(x, how);
}

// Damaged bytes get the default method, whose reader names the cause.
reprosum_method method_in(const unsigned char* bytes, std::size_t size) {
  constexpr std::size_t kind = 5;
  if (bytes == nullptr || size < kind + 3) return REPROSUM_DEFAULT;
  if (bytes[kind] == 2) return REPROSUM_EXACT;
  const int folds = bytes[kind + 2];
  return bytes[kind + 1] == 4 ? REPROSUM_FLOAT_BINS(folds) : REPROSUM_DOUBLE_BINS(folds);
}

}  // namespace

any_accumulator::any_accumulator(reprosum_method how)
    : how_(checked_method(how)), words_(states_of(how).kind.bytes / sizeof(u64)) {}

any_accumulator any_accumulator::from_bytes(const void* data, std::size_t size) {
  reprosum_method how = REPROSUM_DEFAULT;
  try {
    how = checked_method(method_in(static_cast<const unsigned char*>(data), size));
  } catch (const std::invalid_argument&) {
    // The reader then says that the bytes are damaged, or which method they have.
  }
  any_accumulator result(how);
  states_of(how).from_bytes(data, size, result.words_.data());
  return result;
}

void any_accumulator::add(const place& at, const array& x) {
  any_accumulator added(how_);
  const reduction request{
      REPROSUM_SUM,
      false,
      real_input_of(x, how_),
      {},
      detail::axes_layout(x.view, nullptr, all_axes(x), array_view<void>(nullptr, {}), {}),
      {},
      0,
      added.words_.data()};
  place own = at;
  own.waits = true;
  with_operations(own, how_, [&](const operation_table& table) { table.reduce(own, request); });
  merge(added);
}

void any_accumulator::merge(const any_accumulator& other) {
  if (other.how_ != how_) detail::refuse_argument("the accumulators have different methods");
  const std::vector<u64> words = other.words_;
  states_of(how_).merge(words_.data(), words.data());
}

void any_accumulator::write_value(reprosum_type type, void* result) const {
  detail::check_not_null(result, "result");
  const detail::output_array out = output_of({{result, {}}, type}, false);
  out.store(0, states_of(how_).value(words_.data(), false, out.type));
}

std::vector<unsigned char> any_accumulator::to_bytes() const {
  return states_of(how_).to_bytes(words_.data());
}

namespace states {

std::size_t state_bytes(reprosum_method how) { return states_of(how).kind.bytes; }

void of_rows(const on_cpu& cpu, const array& x, const dims& axes, const array_view<void>& out,
             reprosum_method how) {
  states_of(how).of_rows(cpu, real_input_of(x, how),
                         detail::axes_layout(x.view, nullptr, axes, out, {}), out.data());
}

void of_groups(const on_cpu& cpu, const array& x, const array& keys, u64 first_position, void* out,
               u64 groups, reprosum_method how) {
  real_input_of(x, how);
  detail::indexed_sums problem = indexed_sums_of(x, keys, how);
  detail::check_shape("array of keys", keys.view.shape(), x.view.shape());
  problem.results = groups;
  const u64 found = states_of(how).of_groups(cpu, problem, out);
  detail::check_keys(found == no_position ? found : first_position + found, groups);
}

void accumulate(void* all, u64 rows, u64 length, reprosum_method how) {
  const state_table& table = states_of(how);
  auto* state = static_cast<char*>(all);
  for (u64 i = 0; i < rows * length; ++i, state += table.kind.bytes) {
    if (i % length != 0) table.merge(state, state - table.kind.bytes);
  }
}

void write_values(const void* all, bool as_means, const array& out, reprosum_method how) {
  const state_table& table = states_of(how);
  const detail::output_array values = output_of(out, false);
  const auto* state = static_cast<const char*>(all);
  for (detail::i64 i = 0; i < out.view.shape().at(0); ++i, state += table.kind.bytes) {
    values.store(i * out.view.strides()[0], table.value(state, as_means, values.type));
  }
}

void scan_from(const on_cpu& cpu, const array& x, int axis, const array_view<void>& starts,
               const array& out, reprosum_method how) {
  const prefixes request{real_input_of(x, how),
                         detail::scan_layout(x.view, axis, out.view, {}, false, &starts),
                         output_of(out, false), false};
  states_of(how).scan_from(cpu, request, starts.data());
}

}  // namespace states
}  // namespace reprosum::runtime
