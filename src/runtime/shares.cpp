#include "shares.hpp"

#include <algorithm>

#include <reprosum/comm/parts.hpp>

#include "problems.hpp"

namespace reprosum::runtime::shares {
namespace {

using detail::comm::operation;

u64 length_of(const array& x) { return static_cast<u64>(x.shape.extent(0)); }

}  // namespace

const detail::comm::state_kind& kind_of(reprosum_method how) { return entry_of(how).kind(); }

reprosum_type part_of(reprosum_type type) {
  if (!is_complex(type)) return type;
  return type == REPROSUM_COMPLEX128 ? REPROSUM_FLOAT64 : REPROSUM_FLOAT32;
}

void pack_accumulators(message& own, const std::vector<any_accumulator*>& sums, int root) {
  const auto first = std::find_if(sums.begin(), sums.end(), [](auto* it) { return it != nullptr; });
  const reprosum_method how = first != sums.end() ? (*first)->method() : REPROSUM_DEFAULT;
  own.open({operation::accumulators, sums.size(), {}, false, root}, kind_of(how), sums.size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    detail::check_not_null(sums[i], "accumulator");
    if (sums[i]->method() != how)
      detail::refuse_argument("the accumulators have different methods");
    std::memcpy(own.state(i), sums[i]->words(), own.kind().bytes);
  }
}

void unpack_accumulators(message& all, const std::vector<any_accumulator*>& sums) {
  for (std::size_t i = 0; i < sums.size(); ++i) {
    std::memcpy(sums[i]->words(), all.state(i), all.kind().bytes);
  }
}

detail::output_array pack_total(message& own, const place& at, reprosum_operation what,
                                const array& x, const array* y, const array& result,
                                reprosum_method how) {
  if (what != REPROSUM_SUM && what != REPROSUM_DOT && what != REPROSUM_DOTC) {
    throw unsupported("only a sum or a dot product can span the ranks");
  }
  const detail::reduce_problem whole = reduction_of(at, what, x, y, {}, result, how, 0);
  detail::check_not_null(result.data, "output");
  const bool is_dot = what != REPROSUM_SUM;
  // The wider of two types stands for both.
  const auto type =
      is_dot ? (size_of(whole.y.type) > size_of(whole.x.type) ? whole.y.type : whole.x.type)
             : whole.x.type;
  const bool is_wide = is_dot && how == REPROSUM_EXACT && type == detail::number_type::f64;
  const operation claimed = !is_dot                ? operation::sum
                            : what == REPROSUM_DOT ? operation::dot
                                                   : operation::dotc;
  own.open({claimed, 1, type, whole.what.is_complex},
           is_wide ? detail::comm::kind_of<detail::exact_products>() : kind_of(how),
           whole.layout.rows.size);
  detail::comm::for_each_part(whole.layout, [&](const detail::row_layout& layout, u64 row) {
    detail::reduce_problem part = whole;
    part.layout = layout;
    part.out = {};
    part.go_on_from(own.state(row), false);
    submit(waiting(at), how, &engine_table::reduce, part);
  });
  return whole.out;
}

void pack_cumsum(message& own, const place& at, const array& x, const array& out,
                 reprosum_method how) {
  any_accumulator sum(how);
  const detail::number_type type = input_of(x, how).type;
  if (is_complex(x.type)) throw unsupported("a cumulative sum across ranks takes real numbers");
  void* state = own.open({operation::cumsum, 1, type}, kind_of(how), 1);
  sum.add(at, x);
  if (length_of(x) != 0) {
    detail::check_same_or_apart(x.data, out.data, length_of(x) * size_of(type));
  }
  std::memcpy(state, sum.words(), own.kind().bytes);
}

void finish_cumsum(const place& at, const array& x, const array& out, void* lower,
                   reprosum_method how) {
  detail::scan_problem problem = scan_of(x, 0, out, prefix::inclusive, how);
  problem.go_on_from(lower, false);
  submit(waiting(at), how, &engine_table::scan, problem);
}

detail::comm::claim claim_of_array(const array& x, reprosum_method how) {
  return {operation::arrays, length_of(x), input_of(x, how).type, is_complex(x.type)};
}

}  // namespace reprosum::runtime::shares
