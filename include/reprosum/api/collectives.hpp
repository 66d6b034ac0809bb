// The collective operations that every engine has. An engine's merge(room, pack) makes this rank's
// message, merges those of all ranks into it, and checks it.
#pragma once

#include "../comm/message.hpp"
#include "../comm/parts.hpp"
#include "accumulate.hpp"
#include "dot.hpp"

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

template <class Method, class Executor, class Source>
void add_parts(const Executor& where, const Source& source, const row_layout& layout,
               void* states) {
  for_each_part(layout, [&](const row_layout& part, u64 row) {
    submit_reduction<Method>(blocking_call{}, where, source, part, {}, {},
                             static_cast<counted_state<Method>*>(states) + row);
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

template <class Chosen, class Method, class Engine, class Executor, class Range>
auto sum(const Engine& engine, const Executor& where, const Range& x) {
  using T = range_element_t<Range>;
  const auto pack = [&](message& own) {
    void* states = own.open(claim_of<T>(operation::sum), kind_of<Method>(), parts_of<T>);
    if constexpr (is_complex<T>) {
      const auto terms = input_range(x);
      add_parts<Method>(where, plain_terms{input_of<Method>(terms.data)},
                        range_layout(terms, nullptr, complex_parts::apart), states);
    } else {
      accumulate_range(where, *static_cast<accumulator<Method>*>(states), input_range(x));
    }
  };
  return value_of<result_t<Chosen, T>, is_complex<T>>(
      engine.merge(parts_of<T> * sizeof(counted_state<Method>), pack));
}

template <class Chosen, class Given, class Engine, class Executor, class X, class Y>
auto dot(const Engine& engine, operation what, const Executor& where, const X& x, const Y& y) {
  using T = range_element_t<X>;
  using method = dot_method<Given, T>;
  const auto pack = [&](message& own) {
    void* states = own.open(claim_of<T>(what), kind_of<method>(), parts_of<T>);
    const auto xs = input_range(x);
    const auto ys = input_range(y);
    const dot_terms<method, is_complex<T>> source{
        input_of<Given>(xs.data), input_of<Given>(ys.data), what == operation::dotc};
    add_parts<method>(where, source, pair_layout(xs, ys), states);
  };
  return value_of<result_t<Chosen, T>, is_complex<T>>(
      engine.merge(parts_of<T> * sizeof(counted_state<method>), pack));
}

}  // namespace reprosum::detail::comm
