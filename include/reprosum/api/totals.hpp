// From the arguments of the reductions across ranks to their messages.
#pragma once

#include "../comm/calls.hpp"
#include "../comm/totals.hpp"
#include "accumulate.hpp"
#include "transform.hpp"

namespace reprosum::detail::comm {

// The room that a blocking call on one state needs in its header, and that a non-blocking one does.
template <class Method>
inline constexpr std::size_t compact_bytes = counted_kind<Method>::packed(true).bytes;
template <class Method>
inline constexpr std::size_t spacious_bytes = counted_kind<Method>::packed(false).bytes;

// Ranks usually fill the cores, so a call with no executor takes one thread. A library whose
// communicator names a device overloads this.
template <class Communicator>
on_cpu executor_of(lookup /*here*/, const Communicator& /*ranks*/) {
  return on_cpu(1);
}

template <class Executor, class Problem>
void add_to_message(const Executor& where, message& own, const Problem& whole) {
  add_rows(where, whole, [&](std::size_t row) { return own.state(row); });
}

// pack(message) does this rank's part.
template <class Result, bool has_complex_result, class Communicator, class Pack>
Result merged_value(const Communicator& ranks, std::size_t inline_bytes, Pack pack) {
  Result result{};
  ranks_of(lookup{}, ranks)
      .merge(inline_bytes, pack)
      .write_values(output_of<has_complex_result>(&result));
  return result;
}

template <operation what, class Executor, class X, class... Options>
void pack_moments(message& own, const Executor& where, const X& x, const Options&... options) {
  using T = typename X::element;
  using squares = typename reduction<operation::dot, part_t<T>>::method;
  const auto whole = reduction<what, T, Options...>(options...).of_ranges(x, x, {});
  open_total(own, facts_for<what>(), kind_of<squares>(), whole.x.type, whole.what);
  if (!try_short_products(where, *static_cast<counted_state<squares>*>(own.state(0)), x, x)) {
    using iterator = iterator_t<iterator_kind::dot, squares>;
    add_to_message(where, own, typed<reduce_problem, squares, iterator>(squares_of(whole)));
  }
  if constexpr (facts_for<what>().takes_ddof()) {
    counted_state<exact> sums[is_complex<T> ? 2 : 1] = {};
    add_rows(where, reduction<operation::sum, T>().of_ranges(x, x, {}),
             [&](std::size_t row) { return sums + row; });
    for (std::size_t i = 0; i < std::size(sums); ++i) put_sum<squares>(own, 1 + i, sums[i]);
  }
  end_with_moments<squares>(own, whole.what);
}

template <operation what, class Executor, class X, class Y, class... Options>
void pack_sums(message& own, const Executor& where, const X& x, const Y& y,
               const Options&... options) {
  constexpr bool is_mean = what == operation::mean;
  using form = reduction<is_mean ? operation::sum : what, typename X::element, Options...>;
  using method = typename form::method;
  const auto whole = form(options...).of_ranges(x, y, {});
  open_total(own, facts_for<what>(), kind_of<method>(), term_type_of(whole), whole.what);
  if constexpr (facts_for<what>().inputs() == 2) {
    if (try_short_products(where, *static_cast<counted_state<method>*>(own.state(0)), x, y)) return;
  }
  add_to_message(where, own, whole);
  if constexpr (is_mean) {
    end_with_means(own, [](const void* state, number_type type) {
      const cpu::default_float_mode mode;
      return mean_of<method>(state, folds_of<method>(), type);
    });
  }
}

// With one input, `y` stands for nothing.
template <operation what, class Chosen, class Communicator, class Executor, class X, class Y,
          class... Options>
auto total_of_ranges(const Communicator& ranks, const Executor& where, const X& x, const Y& y,
                     const Options&... options) {
  using T = range_element_t<X>;
  using given = typename method_in<Options...>::type;
  constexpr operation_facts facts = facts_for<what>();
  static_assert(spans_ranks(facts, is_exact<given>),
                "reprosum: across ranks, norm, variance and stddev need the exact method");
  constexpr bool have_one_type = std::is_same_v<T, range_element_t<Y>>;
  static_assert(have_one_type, "reprosum: x and y must have one type");
  static_assert(check_term_type<given, part_t<T>>());
  using usual = std::conditional_t<facts.is_real_valued(), part_t<T>, T>;
  constexpr std::size_t states = states_of_total(facts, is_complex<T>);
  // What has been refused above must not cause further errors.
  if constexpr (!have_one_type || !is_real<part_t<T>>) {
    return 0.0;
  } else {
    return merged_value<result_t<Chosen, usual>, is_complex<usual>>(
        ranks, states * compact_bytes<given>, [&](message& own) {
          if constexpr (!is_square(facts_for<what>().terms)) {
            pack_sums<what>(own, where, input_range(x), input_range(y), options...);
          } else if constexpr (is_exact<given>) {
            pack_moments<what>(own, where, input_range(x), options...);
          }
        });
  }
}

// The forms of a call after its executor. A count may have any integer type.

template <int inputs, int given, class Count, class... Options>
using if_arrays =
    std::enable_if_t<inputs == given && std::is_convertible_v<Count, u64>, if_options<Options...>>;

template <int inputs, class Use, class T, class Count, class... Options,
          if_arrays<inputs, 1, Count, Options...> = 0>
auto with_arrays(Use use, const T* x, Count n, Options... options) {
  const range_view terms(x, static_cast<u64>(n));
  return use(terms, terms, options...);
}

template <int inputs, class Use, class T, class Count, class... Options,
          if_arrays<inputs, 2, Count, Options...> = 0>
auto with_arrays(Use use, const T* x, const T* y, Count n, Options... options) {
  return use(range_view(x, static_cast<u64>(n)), range_view(y, static_cast<u64>(n)), options...);
}

template <int inputs, class Use, class X, class... Options,
          if_arrays<inputs, 1, u64, Options...> = 0, if_range<const X> = 0>
auto with_arrays(Use use, const X& x, Options... options) {
  return use(x, x, options...);
}

template <int inputs, class Use, class X, class Y, class... Options,
          if_arrays<inputs, 2, u64, Options...> = 0, if_range<const X> = 0, if_range<const Y> = 0>
auto with_arrays(Use use, const X& x, const Y& y, Options... options) {
  return use(x, y, options...);
}

struct ignore_arrays {
  template <class... Arguments>
  void operator()(const Arguments&... /*all*/) const {}
};

template <int inputs, class Always, class... Arguments>
inline constexpr bool are_arrays = false;
template <int inputs, class... Arguments>
inline constexpr bool are_arrays<inputs,
                                 decltype(comm::with_arrays<inputs>(
                                     ignore_arrays{}, std::declval<const Arguments&>()...)),
                                 Arguments...> = true;

template <class Communicator>
using has_ranks = decltype(ranks_of(lookup{}, std::declval<const Communicator&>()));

// For a call that lacks its communicator or its array.
template <operation what, class Chosen, class Only>
auto total(const Only& /*only*/) {
  static_assert(sizeof(Only) == 0,
                "reprosum: a call across ranks takes the communicator first, and then an array");
  return 0.0;
}

template <operation what, class Chosen, class Communicator, class First, class... Rest>
auto total(const Communicator& ranks, const First& first, const Rest&... rest) {
  constexpr int inputs = facts_for<what>().inputs();
  if constexpr (!ranges::is_detected<has_ranks, Communicator>) {
    return comm::total<what, Chosen>(ranks);
  } else if constexpr (!is_executor<First>) {
    return comm::total<what, Chosen>(ranks, executor_of(lookup{}, ranks), first, rest...);
  } else if constexpr (are_arrays<inputs, void, Rest...>) {
    return comm::with_arrays<inputs>(
        [&](const auto&... arguments) {
          return comm::total_of_ranges<what, Chosen>(ranks, first, arguments...);
        },
        rest...);
  } else {
    static_assert(sizeof(First) == 0,
                  "reprosum: after the communicator come an executor if you like, then a range or "
                  "a pointer and a count (two ranges or pointers for a dot product), then options");
    return 0.0;
  }
}

// describe() gives the problem of a function whose values are of type Term.
template <class Chosen, class Term, class... Options, class Communicator, class Executor,
          class Describe>
auto transform_total(const Communicator& ranks, const Executor& where, Describe describe) {
  using method = method_t<void, Options...>;
  static_assert(check_term_type<method, Term>());
  return merged_value<result_t<Chosen, Term>, false>(
      ranks, compact_bytes<method>, [&](message& own) {
        const auto whole = describe();
        open_total(own, facts_for<operation::sum>(), kind_of<method>(), type_of<Term>, whole.what);
        add_to_message(where, own, whole);
      });
}

template <class Chosen, class... Options, class Communicator, class Executor, class X,
          class Function>
auto transform_range(const Communicator& ranks, const Executor& where, const X& x,
                     const Function& function) {
  using term = term_t<Function, range_element_t<X>>;
  return comm::transform_total<Chosen, term, Options...>(ranks, where, [&] {
    const auto first = input_range(x);
    return transformed<Options...>(first.data, no_array, function, range_layout(first, nullptr, {}),
                                   {});
  });
}

template <class Chosen, class... Options, class Communicator, class Executor, class X, class Y,
          class Function>
auto transform_ranges(const Communicator& ranks, const Executor& where, const X& x, const Y& y,
                      const Function& function) {
  using term = term_t<Function, range_element_t<X>, range_element_t<Y>>;
  return comm::transform_total<Chosen, term, Options...>(ranks, where, [&] {
    auto first = input_range(x);
    auto second = input_range(y);
    line_up(first, second, "second input");
    return transformed<Options...>(first.data, second.data, function,
                                   range_layout(first, &second, {}), {});
  });
}

}  // namespace reprosum::detail::comm
