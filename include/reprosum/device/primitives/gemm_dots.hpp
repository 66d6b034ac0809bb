// A group's estimates of a few neighbouring elements in one column of A * B, read in place.
#pragma once

#include "../../core/product_estimate.hpp"
#include "../../problem/gemm/problem.hpp"

namespace reprosum::detail::kernels {

// One element of A * B over some of k. `special` is set only where it is certain.
struct element_estimate {
  estimate sum;
  u32 special;

  REPROSUM_FUNCTION void merge(const element_estimate& other) {
    sum = sum + other.sum;
    special |= other.special;
  }
};

// product_steps.inc says what these are.
struct element_sums {
  double pair[2];
  double magnitude;
  double unit;

  REPROSUM_FUNCTION void merge(const element_sums& other) {
    merge_pairs(pair, other.pair);
    magnitude = add(magnitude, other.magnitude);
    unit = smaller(unit, other.unit);
  }

  // M is a NaN only if a product is.
  [[nodiscard]] REPROSUM_FUNCTION element_estimate within(product_bound bound) const {
    const u32 special = special_of(format_of<double>(), bit_cast<u64>(magnitude));
    return {{{pair[0], pair[1]}, loss_of(bound, magnitude, unit)},
            special == not_a_number ? special : u32{all_finite}};
  }
};

// Whether plain sums of doubles decide nearly all elements. Pairs take twice the steps.
REPROSUM_FUNCTION bool has_plain_sums(const matrix::gemm_problem& problem) {
  return matrix::scalar_type(problem.factor_type, problem.c.type) != number_type::f64;
}

// The work-items of a group share `rows` rows of A, of which the first `inside` exist.
struct gemm_dots {
  // So many loads of each factor are in flight at once.
  static constexpr int batch = 8;

  matrix::element_index first;
  int rows;
  int inside;
  u64 first_k;
  u64 end_k;

  // Leaves each row's sums at its index in `sums`, which has room for one of each work-item.
  template <bool may_be_plain, class Group>
  REPROSUM_FUNCTION product_bound multiply(Group& group, const matrix::gemm_problem& problem,
                                           element_sums* sums) const {
    // Neighbouring work-items read neighbouring elements, whichever way those lie.
    const int parts = group.size() / rows;
    const bool along_k = problem.a.lies_along_k(problem.rows);
    const int row = along_k ? group.item() / parts : group.item() % rows;
    const int part = along_k ? group.item() % parts : group.item() / rows;
    const bool is_plain = may_be_plain && has_plain_sums(problem);
    if (row < inside && part < parts) {
      sums[part * rows + row] = is_plain ? add_products<float>(problem, row, part, parts)
                                         : add_products<double>(problem, row, part, parts);
    }
    for (int left = parts; left > 1;) {
      const int half = divide_up(left, 2);
      group.barrier();
      const int at = group.item();
      if (at < (left - half) * rows && at % rows < inside) sums[at].merge(sums[at + half * rows]);
      left = half;
    }
    group.barrier();
    // Merging the batches' sums into a pair loses far less than one more addition would.
    return is_plain ? product_bound::of_plain_sum(batch + 1)
                    : product_bound::of_pair(end_k - first_k);
  }

 private:
  // Floats go into plain sums, and doubles into pairs.
  template <class Held>
  [[nodiscard]] REPROSUM_FUNCTION element_sums add_products(const matrix::gemm_problem& problem,
                                                            int row, int part, int parts) const {
    constexpr bool is_plain = sizeof(Held) == sizeof(float);
    const u64 k = first_k + static_cast<u64>(part);
    i64 in_a = problem.a.at(first.batch, first.row + static_cast<u64>(row), k);
    i64 in_b = problem.b.at(first.batch, first.column, k);
    const i64 a_step = parts * problem.a.k_step;
    const i64 b_step = parts * problem.b.k_step;
    element_sums own{{0, 0}, 0, no_unit};
    common_unit<Held> of_a;
    common_unit<Held> of_b;
    for (auto left = static_cast<i64>(end_k - k); left > 0; left -= i64{batch} * parts) {
      const auto reach = static_cast<int>(min(left, i64{batch} * parts));
      Held a[batch] = {};
      Held b[batch] = {};
      with_type_within<Held>(problem.factor_type, [&](auto type) REPROSUM_LAMBDA {
        using T = typename decltype(type)::type;
        const auto load = [&](const void* data, i64 at, int i) REPROSUM_LAMBDA {
          return as_real<T, Held>(i * parts < reach ? load_element<bits_t<T>>(data, at)
                                                    : bits_t<T>{0});
        };
        REPROSUM_UNROLL_BATCH
        for (int i = 0; i < batch; ++i, in_a += a_step, in_b += b_step) {
          a[i] = load(problem.a.data, in_a, i);
          b[i] = load(problem.b.data, in_b, i);
        }
      });
      double chain[2] = {};
      REPROSUM_UNROLL_BATCH
      for (int i = 0; i < batch; ++i) {
        const auto x = convert<double>(a[i]);
        const auto y = convert<double>(b[i]);
        of_a.add(a[i]);
        of_b.add(b[i]);
        if constexpr (is_plain) {
          chain[0] = multiply_add(x, y, chain[0]);
          own.magnitude = multiply_add(magnitude_of_real(x), magnitude_of_real(y), own.magnitude);
        } else {
          add_product_to_pair(own.pair, &own.magnitude, x, y);
        }
      }
      is_plain ? merge_pairs(own.pair, chain) : normalise_pair(own.pair);
    }
    own.unit = detail::multiply(of_a.value(), of_b.value());
    return own;
  }
};

}  // namespace reprosum::detail::kernels
