#include <reprosum/reprosum.hpp>

#include "requests.hpp"

namespace reprosum::runtime {
namespace {

using detail::complex_parts;

static_assert(static_cast<int>(detail::statistic::nansum) == REPROSUM_NANSUM &&
              static_cast<int>(detail::statistic::stddev) == REPROSUM_STDDEV);

void check_method_serves(reprosum_operation what, reprosum_method how) {
  const bool is_spread = what == REPROSUM_VARIANCE || what == REPROSUM_STDDEV;
  if (has_float_bins(how) && (is_spread || what == REPROSUM_NORM)) {
    throw unsupported("norm, variance and stddev need the exact method or float64 bins");
  }
  if (is_spread && how == REPROSUM_DOUBLE_BINS(2)) {
    throw unsupported("variance and stddev need 3 folds or more, to hold a whole float64");
  }
}

// Only the CPU can multiply real numbers of two types.
void check_factors(const place& at, const array& x, const array* y) {
  if (y == nullptr) detail::refuse_argument("a dot product needs a second input");
  if (x.type != y->type && (at.device >= 0 || is_complex(x.type) || is_complex(y->type))) {
    throw unsupported(std::string("the inputs are ") + name_of(x.type) + " and " +
                      name_of(y->type));
  }
}

}  // namespace

double quick_sum(const void* x, u64 n, bool of_doubles) {
  if (of_doubles) return sum(on_cpu(), static_cast<const double*>(x), n);
  const auto total = detail::bit_cast<detail::u32>(sum(on_cpu(), static_cast<const float*>(x), n));
  return detail::bit_cast<double>(
      recode(detail::format_of<float>(), detail::format_of<double>(), total));
}

reduction request_for(const place& at, reprosum_operation what, const array& x, const array* y,
                      const dims& axes, const array& out, reprosum_method how, u64 ddof) {
  if (what < REPROSUM_SUM || what > REPROSUM_DOTC)
    detail::refuse_argument(std::to_string(what) + " is not an operation");
  check_method_serves(what, checked_method(how));
  const bool is_dot = what >= REPROSUM_DOT;
  if (is_dot) check_factors(at, x, y);
  if (!is_dot && y != nullptr) detail::refuse_argument("only a dot product has a second input");
  if (ddof != 0 && what != REPROSUM_VARIANCE && what != REPROSUM_STDDEV) {
    detail::refuse_argument("ddof is only for variance and stddev");
  }
  const complex_parts parts = !is_complex(x.type) ? complex_parts::none
                              : is_dot            ? complex_parts::product
                                       : detail::parts_for(static_cast<detail::statistic>(what));
  const reduction request{
      what,
      is_complex(x.type),
      input_of(x, how),
      is_dot ? input_of(*y, how) : detail::input_array{},
      detail::axes_layout(x.view, is_dot ? &y->view : nullptr, axes, out.view, parts),
      output_of(out, parts == complex_parts::apart || parts == complex_parts::product),
      ddof,
      nullptr};
  if (request.layout.rows.size != 0) detail::check_not_null(out.view.data(), "output");
  return request;
}

void reduce(const place& at, reprosum_operation what, const array& x, const array* y,
            const dims& axes, const array& out, reprosum_method how, u64 ddof) {
  const reduction request = request_for(at, what, x, y, axes, out, how, ddof);
  with_operations(at, how, [&](const operation_table& table) { table.reduce(at, request); });
}

void scan(const place& at, const array& x, int axis, const array& out, prefix kind,
          reprosum_method how) {
  const auto parts = is_complex(x.type) ? complex_parts::apart : complex_parts::none;
  const prefixes request{
      input_of(x, how),
      detail::scan_layout(x.view, axis, out.view, parts, detail::is_reversed(kind)),
      output_of(out, is_complex(x.type)), detail::is_exclusive(kind)};
  with_operations(at, how, [&](const operation_table& table) { table.scan(at, request); });
}

void sum_parts(const place& at, indices_are kind, const array& x, const array& indices,
               const array& out, u64* bad_position, reprosum_method how) {
  const bool by_key = kind == indices_are::keys;
  detail::indexed_sums problem = indexed_sums_of(x, indices, how);
  const std::vector<detail::i64>& shape = out.view.shape();
  if (shape.size() != 1 || (shape[0] > 1 && out.view.strides()[0] != 1)) {
    detail::refuse_argument("the output must have one axis, with no gaps");
  }
  detail::check_shape(by_key ? "array of keys" : "array of offsets", indices.view.shape(),
                      by_key ? x.view.shape() : std::vector{shape[0] + 1});
  u64 found = no_position;
  problem.results = static_cast<u64>(shape[0]);
  problem.out = output_of(out, is_complex(x.type));
  problem.bad_position = bad_position != nullptr ? bad_position : &found;
  place own = at;
  own.waits = at.waits || bad_position == nullptr;
  with_operations(own, how,
                  [&](const operation_table& table) { table.sum_parts(own, kind, problem); });
  by_key ? detail::check_keys(found, problem.results) : detail::check_offsets(found, problem.n);
}

}  // namespace reprosum::runtime
