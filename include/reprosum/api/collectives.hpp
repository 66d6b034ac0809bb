// The collective operations that every engine has. An engine's merge(room, pack) makes this rank's
// message, merges those of all ranks into it, and checks it.
#pragma once

#include "../comm/message.hpp"
#include "../comm/parts.hpp"
#include "accumulate.hpp"

namespace reprosum::detail::comm {

// Views are made while the message is packed, so that all ranks learn of one that is refused.

template <class Fields>
auto view_of_fields(Fields& fields) {
  auto view = output_range(fields);
  line_up(view);
  return view;
}

// Bad arguments come to light after open(), so that this rank's messages have the others' sizes.
template <class Method, bool has_strides>
void pack_accumulators(message& own, const range_view<accumulator<Method>, has_strides>& sums,
                       int root) {
  own.open(claim{operation::accumulators, sums.size, number_type{}, false, root, sums.order},
           kind_of<Method>(), sums.size);
  if (sums.size != 0) check_not_null(sums.data, "accumulator");
  for (std::size_t i = 0; i < own.count(); ++i) std::memcpy(own.state(i), &sums[i], sizeof sums[i]);
  own.check_capacity();
}

template <class View>
void unpack_accumulators(message& all, const View& sums) {
  for (std::size_t i = 0; i < all.count(); ++i) {
    std::memcpy(static_cast<void*>(&sums[i]), all.state(i), sizeof sums[i]);
  }
}

template <class T>
inline constexpr u64 parts_of = is_complex<T> ? 2 : 1;

template <class T>
claim claim_of(operation what, u64 count = 1, int order = 0) {
  return {what, count, type_of<part_t<T>>, is_complex<T>, every_rank, order};
}

// Adds each part of a complex result, or the one of a real result, to its own state.
template <class Executor, class Problem>
void add_parts(const Executor& where, const Problem& whole, message& own) {
  for_each_part(whole.layout, [&](const row_layout& layout, u64 row) {
    Problem part = whole;
    part.layout = layout;
    part.go_on_from(own.state(row), true);
    check(part);
    if (layout.terms.size != 0) submit(blocking_call{}, where, part);
  });
}

template <class Out, bool complex>
Out value_of(message all) {
  Out result{};
  all.write_values(output_of<complex>(&result));
  return result;
}

template <class Engine, class Fields>
void allreduce(const Engine& engine, std::size_t room, Fields&& fields) {
  message all = engine.merge(
      room, [&](message& own) { pack_accumulators(own, view_of_fields(fields), every_rank); });
  unpack_accumulators(all, view_of_fields(fields));
}

// The sum or a dot product of all ranks' shares. For a sum, `y` stands for nothing.
template <detail::operation what, class Chosen, class Method, class Engine, class Executor, class X,
          class Y>
auto total(const Engine& engine, const Executor& where, const X& x, const Y& y) {
  using T = range_element_t<X>;
  using form = reduction<what, T, Method>;
  constexpr operation claimed = what == detail::operation::sum   ? operation::sum
                                : what == detail::operation::dot ? operation::dot
                                                                 : operation::dotc;
  const auto pack = [&](message& own) {
    own.open(claim_of<T>(claimed), kind_of<typename form::method>(), parts_of<T>);
    add_parts(where, form(Method{}).of_ranges(input_range(x), input_range(y), {}), own);
  };
  return value_of<result_t<Chosen, T>, is_complex<T>>(
      engine.merge(parts_of<T> * sizeof(counted_state<typename form::method>), pack));
}

}  // namespace reprosum::detail::comm
