// From the requests of method_tables.hpp to the problems and jobs of one method on one executor.
#pragma once

#include <reprosum/reprosum.hpp>

#include "method_tables.hpp"

namespace reprosum::runtime {

// `Target` has executor(place), and the kind of `call` to make.
template <class Target, class Method>
class dispatch {
 public:
  static const operation_table& table() {
    static const operation_table all{reduce, scan, sum_parts};
    return all;
  }

 private:
  using call = typename Target::call;
  using engine = detail::engine<decltype(Target::executor(std::declval<const place&>()))>;
  static constexpr bool blocks = std::is_same_v<call, detail::blocking_call>;

  // Whole contiguous arrays have loops and kernels of their own. False if this is not one.
  template <class Use>
  static bool as_job(detail::input_array x, const detail::row_layout& layout, Use use) {
    if (layout.rows.size != 1 || layout.terms.rank != 1 || layout.along().x != 1 || x.is_swapped) {
      return false;
    }
    detail::with_type(x.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      if constexpr (!detail::has_float_bins<Method> || sizeof(T) < sizeof(double)) {
        const T* first = static_cast<const T*>(x.data) + layout.origin.x;
        use(detail::job<Method, T>{first, layout.terms.size, nullptr, {}, nullptr});
      }
    });
    return true;
  }

  static void* first_result(detail::output_array out, const detail::row_layout& layout) {
    const auto size = static_cast<detail::i64>(size_of(out.type));
    return out.data == nullptr ? nullptr : static_cast<char*>(out.data) + layout.origin.out * size;
  }

  static void sum(const place& at, const reduction& it) {
    auto* running = static_cast<detail::counted_state<Method>*>(it.running);
    const detail::reduce_problem<Method, detail::plain_terms> problem{
        {it.layout, detail::epilogue{}, it.out, {running, running}}, {it.x}};
    detail::check_capacity<Method>(it.layout.terms.size);
    detail::check_regions(problem);
    const bool is_done = as_job(it.x, it.layout, [&](auto work) {
      work.result = {first_result(it.out, it.layout), it.out.type};
      work.running = running;
      if constexpr (blocks) {
        engine::reduce(Target::executor(at), work);
      } else {
        engine::reduce_async(Target::executor(at), work);
      }
    });
    if (!is_done) detail::submit(call{}, Target::executor(at), problem);
  }

  template <class Summed, bool is_complex>
  static void dot_as(const place& at, const reduction& it) {
    const detail::dot_terms<Summed, is_complex> iterator{it.x, it.y, it.what == REPROSUM_DOTC};
    detail::submit_reduction<Summed>(call{}, Target::executor(at), iterator, it.layout, {}, it.out,
                                     static_cast<detail::counted_state<Summed>*>(it.running));
  }

  template <bool is_complex>
  static void dot(const place& at, const reduction& it) {
    using wide = std::conditional_t<detail::is_exact<Method>, detail::exact_products, Method>;
    constexpr auto f64 = detail::number_type::f64;
    if (it.x.type == f64 || it.y.type == f64) return dot_as<wide, is_complex>(at, it);
    dot_as<Method, is_complex>(at, it);
  }

  template <bool pairs_parts>
  static void statistic(const place& at, const reduction& it, detail::statistic kind) {
    detail::submit_reduction<Method>(
        call{}, Target::executor(at), detail::array_terms<pairs_parts>{it.x}, it.layout,
        detail::epilogue_for(kind, it.is_complex, it.x.type, it.layout, it.ddof), it.out);
  }

  static void reduce(const place& at, const reduction& it) {
    if (it.what == REPROSUM_SUM) return sum(at, it);
    if (it.what >= REPROSUM_DOT) return it.is_complex ? dot<true>(at, it) : dot<false>(at, it);
    const auto kind = static_cast<detail::statistic>(it.what);
    if (it.is_complex && detail::pairs_parts(kind)) return statistic<true>(at, it, kind);
    statistic<false>(at, it, kind);
  }

  static void scan(const place& at, const prefixes& it) {
    auto* running = static_cast<detail::counted_state<Method>*>(it.running);
    const detail::scan_problem<Method> problem{
        it.x, it.layout, it.out, it.exclusive, {running, running}};
    detail::check_scan_problem(problem);
    if (!has_results(problem)) return;
    const bool may_be_plain =
        !it.exclusive && it.x.type == it.out.type && it.layout.along().out == 1;
    const bool is_done = may_be_plain && as_job(it.x, it.layout, [&](auto work) {
                           work.out =
                               static_cast<decltype(work.out)>(first_result(it.out, it.layout));
                           work.running = running;
                           if constexpr (blocks) {
                             engine::scan(Target::executor(at), work);
                           } else {
                             engine::scan_async(Target::executor(at), work);
                           }
                         });
    if (!is_done) detail::submit(call{}, Target::executor(at), problem);
  }

  static void sum_parts(const place& at, indices_are kind, const detail::indexed_sums& it) {
    if (kind == indices_are::keys) {
      detail::submit_indexed(call{}, Target::executor(at), detail::by_key_problem<Method>{it});
    } else {
      detail::submit_indexed(call{}, Target::executor(at), detail::segmented_problem<Method>{it});
    }
  }
};

}  // namespace reprosum::runtime
