// The chained method's way from the planes of a tile's partials to its partial states, and to C.
#pragma once

#include "../../core/running_prefix.hpp"
#include "../../core/thread_sum.hpp"
#include "chained_plan.hpp"

namespace reprosum::detail::matrix {

// The elements of a tile that one work-item takes: every `size`-th, row by row.
class tile_walk {
 public:
  int element;  // in a plane
  i64 place;    // in C

  REPROSUM_FUNCTION tile_walk(const gemm_plan& plan, const tile& it, int item, int size)
      : columns_(max(it.columns, 1)),
        column_(item % columns_),
        column_step_(size % columns_),
        end_(it.rows * plan.shape.columns) {
    const result c = plan.problem.c;
    element = item / columns_ * plan.shape.columns + column_;
    place = c.at(it.batch, it.first_row, it.first_column) + item / columns_ * c.row_step +
            column_ * c.column_step;
    element_step_ = size / columns_ * plan.shape.columns + column_step_;
    place_step_ = size / columns_ * c.row_step + column_step_ * c.column_step;
    element_wrap_ = plan.shape.columns - columns_;
    place_wrap_ = c.row_step - columns_ * c.column_step;
  }

  [[nodiscard]] REPROSUM_FUNCTION bool is_inside() const { return element < end_; }

  REPROSUM_FUNCTION void advance() {
    column_ += column_step_;
    element += element_step_;
    place += place_step_;
    if (column_ < columns_) return;
    column_ -= columns_;
    element += element_wrap_;
    place += place_wrap_;
  }

 private:
  int columns_;
  int column_;
  int column_step_;
  int end_;
  int element_step_;
  int element_wrap_;
  i64 place_step_;
  i64 place_wrap_;
};

template <class T>
struct element_partials {
  bits_t<T> newest[slot<T>::most_planes];

  REPROSUM_FUNCTION void load(const slot<T>& from, int element, int plane_elements, int planes) {
    REPROSUM_UNROLL
    for (int i = 0; i < slot<T>::most_planes; ++i) {
      newest[i] = i < planes ? bit_cast<bits_t<T>>(from.planes[i * plane_elements + element]) : 0;
    }
  }

  [[nodiscard]] REPROSUM_FUNCTION partial_state<binned<>> sum() const {
    thread_sum<binned<>, T> all;
    all.add(newest);
    return all.finish();
  }
};

// A few float partials of like size, whose sum a double holds exactly, as the bins would.
class close_partials {
 public:
  template <class T>
  REPROSUM_FUNCTION void add(const element_partials<T>& partials, int count) {
    count_ += count;
    if constexpr (sizeof(T) == sizeof(float)) {
      REPROSUM_UNROLL
      for (const u32 bits : partials.newest) {
        largest_ = max(largest_, bits << 1);
        least_ = min(least_, (bits << 1) - 1);
        sum_ = detail::add(sum_, convert<double>(bit_cast<float>(bits)));
      }
    } else {
      largest_ = ~0U;
    }
  }

  [[nodiscard]] REPROSUM_FUNCTION bool is_exact() const {
    const auto top = static_cast<int>(largest_ >> 24);
    const int span = top - static_cast<int>(least_ >> 24);
    return top != 255 && span + bit_length(static_cast<u64>(count_)) <= 53 - 24;
  }

  template <class T>
  [[nodiscard]] REPROSUM_FUNCTION T value() const {
    return convert<T>(sum_);
  }

 private:
  double sum_ = 0;
  // Magnitudes, doubled. Taking 1 from the least leaves the zeros out.
  u32 largest_ = 0;
  u32 least_ = ~0U;
  int count_ = 0;
};

template <class T>
REPROSUM_FUNCTION T value_of(const partial_state<binned<>>& sum) {
  state<binned<>> all{{sum.top, sum.special}, {sum.counts[0], sum.counts[1], sum.counts[2]}, {}};
  all.normalise();
  return bit_cast<T>(quick_value_bits<T>(all));
}

template <class T>
REPROSUM_COLD_FUNCTION T through_the_bins(element_partials<T> partials) {
  return value_of<T>(partials.sum());
}

// Where these are all the partials that the element has.
template <class T>
REPROSUM_FUNCTION T value_of(const element_partials<T>& partials) {
  close_partials close;
  close.add(partials, slot<T>::most_planes);
  return close.is_exact() ? close.value<T>() : through_the_bins(partials);
}

template <class T>
REPROSUM_COLD_FUNCTION T through_the_bins(T term) {
  state<binned<>> sum{};
  sum.add<T>(bit_cast<bits_t<T>>(term));
  return bit_cast<T>(value_bits<T>(sum));
}

// Whether the binned sum of this one term has its bits. That of -0 or of a NaN may not, nor that of
// a term with bits below the finest bin.
template <class T>
REPROSUM_FUNCTION bool is_its_own_sum(T term) {
  constexpr u32 least_exponent =
      sizeof(T) == 8 ? u32{grid_of<binned<>>().finest_exponent + 52 + 1023} << 20 : 1;
  const auto infinite_exponent =
      static_cast<u32>(infinity_bits(format_of<T>()) >> exponent_shift<T>);
  const auto bits = bit_cast<bits_t<T>>(term);
  return exponent_bits_of<T>(bits) - least_exponent < infinite_exponent - least_exponent ||
         bits == 0;
}

template <class T>
REPROSUM_FUNCTION T value_of_one(T partial) {
  return is_its_own_sum(partial) ? partial : through_the_bins(partial);
}

// alpha * product + beta * old in the type S, where a zero factor leaves its term out.
template <class S>
REPROSUM_FUNCTION S scaled(bool has_depth, S alpha, S product, S beta, S old) {
  if (static_cast<bits_t<S>>(bit_cast<bits_t<S>>(beta) << 1) == 0)
    return has_depth ? multiply(alpha, product) : S{0};
  return has_depth ? multiply_add(alpha, product, multiply(beta, old)) : multiply(beta, old);
}

// Writes the elements of a tile of C from those of A * B. The usual C has the partials' type and no
// bias. Its old elements can be loaded ahead, and its code stays short.
template <class T>
class chained_epilogue {
 public:
  REPROSUM_FUNCTION chained_epilogue(const gemm_plan& plan, const tile& it)
      : plan_(plan),
        tile_(it),
        c_(plan.problem.c.data),
        alpha_(convert<T>(plan.problem.alpha)),
        beta_(convert<T>(plan.problem.beta)),
        has_depth_(plan.problem.depth != 0),
        is_usual_(plan.problem.c.type == type_of<T> && !plan.problem.has_bias()),
        loads_ahead_(is_usual_ && plan.problem.reads_c()) {}

  [[nodiscard]] REPROSUM_FUNCTION T load_ahead(i64 place) const {
    return loads_ahead_ ? load_element<T>(c_, place) : T{0};
  }

  REPROSUM_FUNCTION void write(int element, i64 place, T product, T old) const {
    if (!is_usual_) return write_any(plan_, tile_, element, product);
    const auto bits = bit_cast<bits_t<T>>(scaled(has_depth_, alpha_, product, beta_, old));
    constexpr ieee_format format = format_of<T>();
    const bool is_nan =
        static_cast<bits_t<T>>(bits << 1) > static_cast<bits_t<T>>(infinity_bits(format) << 1);
    store_element(c_, place,
                  is_nan ? static_cast<bits_t<T>>(special_bits(format, not_a_number)) : bits);
  }

 private:
  template <class S>
  REPROSUM_FUNCTION static u64 value_in(const gemm_problem& problem, element_index at, T product) {
    S value = scaled(problem.depth != 0, convert<S>(problem.alpha), convert<S>(product),
                     convert<S>(problem.beta), convert<S>(problem.old_at(at)));
    if (problem.has_bias()) value = add(value, convert<S>(problem.bias_at(at)));
    const number_type type = problem.c.type;
    if (special_of(format_of<S>(), bit_cast<bits_t<S>>(value)) == not_a_number)
      return special_bits(format_of(type), not_a_number);
    return narrow(type, bit_cast<u64>(convert<double>(value)));
  }

  REPROSUM_COLD_FUNCTION static void write_any(const gemm_plan& plan, tile it, int element,
                                               T product) {
    const gemm_problem& problem = plan.problem;
    const element_index at =
        it.index_of(element / plan.shape.columns, element % plan.shape.columns);
    problem.store(at, scalar_type(type_of<T>, problem.c.type) == number_type::f64
                          ? value_in<double>(problem, at, product)
                          : value_in<float>(problem, at, product));
  }

  const gemm_plan& plan_;
  tile tile_;
  void* c_;
  T alpha_;
  T beta_;
  bool has_depth_;
  bool is_usual_;
  bool loads_ahead_;
};

// SYCL inlines the cold paths into each element of a batch, which then takes minutes to compile.
#ifdef __SYCL_DEVICE_ONLY__
inline constexpr bool overlaps_loads = false;
#else
inline constexpr bool overlaps_loads = is_device_pass;
#endif

// For each batch of a work-item's elements, calls load(k, element, place) for all and then finish
// likewise, so that the loads overlap.
template <int batch, class Load, class Finish>
REPROSUM_FUNCTION void in_batches(tile_walk walk, Load load, Finish finish) {
  while (walk.is_inside()) {
    int elements[batch];
    i64 places[batch];
    REPROSUM_UNROLL_BATCH
    for (int k = 0; k < batch; ++k, walk.advance()) {
      elements[k] = walk.is_inside() ? walk.element : -1;
      places[k] = walk.place;
      if (walk.is_inside()) load(k, walk.element, walk.place);
    }
    REPROSUM_UNROLL_BATCH
    for (int k = 0; k < batch; ++k) {
      if (elements[k] != -1) finish(k, elements[k], places[k]);
    }
  }
}

// After `chunks` of a segment: writes C if those are all that the tile has, and otherwise empties
// the planes into the partial states.
template <class T>
REPROSUM_COLD_FUNCTION void fold_planes(const chained_plan<T>& plan, tile it, slot<T> own,
                                        u64 chunks, int item, int size) {
  const chained_epilogue<T> epilogue(plan, it);
  const tile_walk walk(plan, it, item, size);
  if (plan.work.chunks == 1) {
    constexpr int batch = overlaps_loads ? 16 : 1;
    T partials[batch] = {};
    T old[batch] = {};
    return in_batches<batch>(
        walk,
        [&](int k, int element, i64 at) REPROSUM_LAMBDA {
          partials[k] = own.planes[element];
          old[k] = epilogue.load_ahead(at);
        },
        [&](int k, int element, i64 at)
            REPROSUM_LAMBDA { epilogue.write(element, at, value_of_one(partials[k]), old[k]); });
  }
  constexpr int batch = overlaps_loads ? 4 : 1;
  const bool is_complete = chunks == plan.work.chunks;
  const bool has_states = slot<T>::has_states_after(chunks);
  const int plane_elements = plan.tile_elements();
  element_partials<T> partials[batch] = {};
  partial_state<binned<>> earlier[batch] = {};
  T old[batch] = {};
  in_batches<batch>(
      walk,
      [&](int k, int element, i64 at) REPROSUM_LAMBDA {
        partials[k].load(own, element, plane_elements, slot<T>::planes_after(chunks));
        if (has_states) earlier[k] = own.partial_states[element];
        if (is_complete) old[k] = epilogue.load_ahead(at);
      },
      [&](int k, int element, i64 at) REPROSUM_LAMBDA {
        if (sizeof(T) == sizeof(float) && is_complete && !has_states)
          return epilogue.write(element, at, value_of(partials[k]), old[k]);
        partial_state<binned<>> sum = partials[k].sum();
        if (has_states) sum.merge(earlier[k]);
        if (is_complete) {
          epilogue.write(element, at, value_of<T>(sum), old[k]);
        } else {
          own.partial_states[element] = sum;
        }
      });
}

// Writes one element of a tile whose parts lie in the slots of several workers.
template <class T>
REPROSUM_FUNCTION void merge_parts(const chained_plan<T>& plan, u64 first_worker, u64 block,
                                   int member, const chained_epilogue<T>& epilogue, int element,
                                   i64 at) {
  const auto for_each_part = [&](auto visit) REPROSUM_LAMBDA {
    plan.work.for_each_part(
        first_worker, block, [&](u64 worker, const segment& part) REPROSUM_LAMBDA {
          const slot<T> own = plan.slot_of(worker, member, part.slot);
          element_partials<T> partials;
          partials.load(own, element, plan.tile_elements(), slot<T>::planes_after(part.chunks));
          visit(partials, slot<T>::planes_after(part.chunks),
                slot<T>::has_states_after(part.chunks) ? own.partial_states + element : nullptr);
        });
  };
  const T old = epilogue.load_ahead(at);
  if (sizeof(T) == sizeof(float) && plan.partial_bytes == 0) {
    close_partials close;
    for_each_part([&](const element_partials<T>& partials, int count, const void* /*state*/)
                      REPROSUM_LAMBDA { close.add(partials, count); });
    if (close.is_exact()) return epilogue.write(element, at, close.value<T>(), old);
  }
  thread_sum<binned<>, T> newest;
  partial_state<binned<>> sum{};
  for_each_part([&](const element_partials<T>& partials, int /*count*/,
                    const partial_state<binned<>>* earlier) REPROSUM_LAMBDA {
    newest.add(partials.newest);
    if (earlier != nullptr) sum.merge(*earlier);
  });
  sum.merge(newest.finish());
  epilogue.write(element, at, value_of<T>(sum), old);
}

}  // namespace reprosum::detail::matrix
