// The first step of sums by key, which places each bucket's bins.
#pragma once

#include "../primitives/keyed_terms.hpp"

namespace reprosum::detail::kernels {

inline constexpr int pre_pass_batch = 8;

// Calls visit(keys, terms, part) for each part of this work-item's batches, until that gives false.
// Zeros fill the last batch.
template <class Group, class Visit>
REPROSUM_FUNCTION void for_each_batch(const Group& group, const indexed_problem& problem,
                                      Visit visit) {
  const int size = group.size();
  const auto tile = static_cast<u64>(i64{size} * pre_pass_batch);
  REPROSUM_NO_UNROLL
  for (u64 first = tile * static_cast<u64>(group.index()) + static_cast<u64>(group.item());
       first < problem.n; first += tile * static_cast<u64>(group.count())) {
    const int count = divide_up(static_cast<int>(min(tile, problem.n - first)), size);
    REPROSUM_NO_UNROLL
    for (int part = 0; part < problem.parts; ++part) {
      u64 keys[pre_pass_batch];
      u64 terms[pre_pass_batch];
      problem.indices.load(first, size, count, keys);
      problem.x.load(static_cast<i64>(first) * problem.step + part, size * problem.step, count,
                     terms);
      if (!visit(keys, terms, part)) return;
    }
  }
}

// Finds the span, or enough of it to show that it is too wide. A bad key makes it so too, which
// keeps it from raise_one_level, and has it reported before any count is added.
template <class Method>
struct span_kernel {
  static constexpr int resident_items = 1024;

  indexed_problem problem;
  term_span* span;

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    // Groups that start later need not read anything if the earlier ones found enough.
    term_span own{load_fresh(&span->largest_exponent), load_fresh(&span->depth)};
    if (own.is_too_wide<Method>()) return;
    for_each_batch(group, problem, [&](const u64* keys, const u64* terms, int) REPROSUM_LAMBDA {
      REPROSUM_UNROLL
      for (int k = 0; k < pre_pass_batch; ++k) {
        if (keys[k] >= problem.results) own.largest_exponent = term_span::not_finite;
        own.note(terms[k]);
      }
      return !own.is_too_wide<Method>();
    });
    raise_atomically(&span->largest_exponent, own.largest_exponent);
    raise_atomically(&span->depth, own.depth);
  }
};

template <class Method>
struct raise_buckets_kernel : keyed_terms<Method> {
  static constexpr int resident_items = 1024;
  static constexpr int batch = 4;

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    if constexpr (has_fixed_bins<Method>) {
      const common_top common = this->common();
      if (common.is_final) return;
      if (common.level != 0) return raise_one_level(group, common.level);
    }
    this->for_each_tile(group, batch, [&](u64 first, int n) REPROSUM_LAMBDA {
      const auto place_of = [=](int i) { return first + static_cast<u64>(i); };
      const auto own = this->template load<batch>(group.item(), group.size(), n, place_of);
      top_bin known[batch];
      REPROSUM_UNROLL
      for (int k = 0; k < batch; ++k) known[k] = this->table.tops()[own.buckets[k]];
      REPROSUM_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (is_covered(own.terms[k], known[k].top)) continue;
        const top_bin wanted = scatter_table<Method>::template top_bin_of<double>(own.terms[k]);
        this->table.tops().raise(own.buckets[k], known[k], wanted);
      }
    });
  }

 private:
  // All that reach above the common top have the same level, so none waits to compare.
  template <class Group>
  REPROSUM_FUNCTION void raise_one_level(const Group& group, int common) const {
    const top_table tops = this->table.tops();
    const int part_bits = this->problem.parts - 1;
    for_each_batch(group, this->problem,
                   [&](u64* keys, const u64* terms, int part) REPROSUM_LAMBDA {
                     bool is_low[pre_pass_batch];
                     REPROSUM_UNROLL
                     for (int k = 0; k < pre_pass_batch; ++k) {
                       keys[k] = keys[k] << part_bits | static_cast<u64>(part);
                       is_low[k] = !is_covered(terms[k], common) && tops[keys[k]].top == 0;
                     }
                     REPROSUM_UNROLL
                     for (int k = 0; k < pre_pass_batch; ++k) {
                       if (is_low[k]) tops.set_only_top(keys[k], common + 1);
                     }
                     return true;
                   });
  }

  REPROSUM_FUNCTION static bool is_covered(u64 term, [[maybe_unused]] int top) {
    if constexpr (is_exact<Method>) {
      return is_finite_exponent<double>(exponent_bits_of<double>(term));
    } else {
      return exponent_bits_of<double>(term) < exponent_limit<Method, double>(top);
    }
  }
};

}  // namespace reprosum::detail::kernels
