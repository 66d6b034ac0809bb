// From the estimates of a tile of A * B to C. The group redoes each element that its estimate
// leaves undecided, first in pairs and then in a wide integer.
#pragma once

#include "../../core/atomics.hpp"
#include "../../problem/gemm/plan.hpp"
#include "../../problem/gemm/wide_element.hpp"
#include "gemm_dots.hpp"

namespace reprosum::detail::kernels {

// Counters on the device, each of which may be null.
struct gemm_slow_paths {
  unsigned* by_wide_integer = nullptr;
  unsigned* by_pairs = nullptr;
  unsigned* whole_tiles = nullptr;
};

// A slot is a row-major tile of estimates. Only a tile that the schedule splits needs one.
struct exact_plan : matrix::gemm_plan {
  gemm_slow_paths counts;

  exact_plan(const gemm_plan& tiles, gemm_slow_paths counters)
      : gemm_plan(tiles), counts(counters) {
    if (work.may_split()) slot_bytes = static_cast<u64>(tile_elements()) * sizeof(element_estimate);
  }

  [[nodiscard]] REPROSUM_FUNCTION element_estimate* slot_of(u64 worker, int which) const {
    return reinterpret_cast<element_estimate*>(workspace + slot_offset(worker, 0, which));
  }
};

// One segment of a group's work.
struct exact_task {
  matrix::tile it;
  u64 first_k;
  u64 end_k;
  element_estimate* slot;  // null if the segment is the whole tile
};

REPROSUM_TAKES_HOST_LAMBDAS
template <class Run>
REPROSUM_FUNCTION void for_each_task(const exact_plan& plan, u64 worker, Run run) {
  auto at = plan.work.start_of(worker);
  for (matrix::segment own = plan.work.next(worker, at); own.chunks != 0;
       own = plan.work.next(worker, at)) {
    const u64 first = own.first_chunk * matrix::chunk_length;
    run(exact_task{plan.tile_of(own.block, 0), first,
                   min(first + own.chunks * matrix::chunk_length, plan.problem.depth),
                   own.chunks == plan.work.chunks ? nullptr : plan.slot_of(worker, own.slot)});
  }
}

// Writes an element, and returns true, if the estimate decides it.
REPROSUM_COLD_FUNCTION inline bool settles(const matrix::gemm_problem& problem,
                                           matrix::element_index at, element_estimate product) {
  estimate sum = product.sum;
  apply_epilogue(matrix::epilogue_of(problem), sum.pair, &sum.lost, problem.old_at(at),
                 problem.bias_at(at));
  u64 bits = 0;
  if (product.special != all_finite || !sum.decides(problem.c.type, bits)) {
    // A finite product's value matters here only to an infinite alpha.
    const bool is_finite_term = is_finite(product.sum.lost) && is_finite(problem.alpha);
    if (product.special == all_finite && !is_finite_term) return false;
    const u32 special = matrix::special_of_element(
        problem, at,
        is_finite_term && product.special == all_finite
            ? 1.0
            : bit_cast<double>(special_bits(format_of<double>(), product.special)));
    if (special == all_finite) return false;
    bits = special_bits(format_of(problem.c.type), special);
  }
  problem.store(at, bits);
  return true;
}

template <class Group>
REPROSUM_FUNCTION bool redo_in_pairs(Group& group, const exact_plan& plan, matrix::element_index at,
                                     element_sums* sums) {
  const gemm_dots one{at, 1, 1, 0, plan.problem.depth};
  const product_bound bound = one.multiply<false>(group, plan.problem, sums);
  const bool leads = group.item() == 0;
  if (leads) count_slow_path(plan.counts.by_pairs);
  return group.any(leads && settles(plan.problem, at, sums[0].within(bound)));
}

template <class Group>
REPROSUM_FUNCTION void redo_widely(Group& group, const exact_plan& plan, matrix::element_index at,
                                   matrix::wide_element& wide) {
  const matrix::gemm_problem& problem = plan.problem;
  const bool leads = group.item() == 0;
  for (int i = group.item(); i < decltype(wide.total)::size; i += group.size())
    wide.total.digits[i] = 0;
  if (leads) wide.special = all_finite;
  const auto add_part = [&](i64 value, int position) REPROSUM_LAMBDA {
    for_each_piece(value, position, [&](int i, i64 piece) REPROSUM_LAMBDA {
      add_by_halves(wide.total.digits + i, piece);
    });
  };
  for (u64 k = 0; k < problem.depth; k += matrix::wide_element::most_lazy_products) {
    group.barrier();
    const u32 special = matrix::wide_element::for_each_part<double>(
        problem, at, k + static_cast<u64>(group.item()),
        min(k + matrix::wide_element::most_lazy_products, problem.depth),
        static_cast<u64>(group.size()), add_part);
    add_flags(&wide.special, special);
    group.barrier();
    if (leads) wide.total.normalise();
  }
  group.barrier();
  if (leads) {
    problem.store(at, wide.finish(problem, at));
    count_slow_path(plan.counts.by_wide_integer);
  }
  group.barrier();
}

// Shared memory starts with a count, and has room to list one element for each work-item.
REPROSUM_FUNCTION constexpr std::size_t list_bytes(int group_size) {
  return static_cast<std::size_t>(group_size / 2 + 1) * sizeof(u64);
}

REPROSUM_FUNCTION constexpr std::size_t redo_bytes(int group_size) {
  return list_bytes(group_size) + max(sizeof(matrix::wide_element),
                                      static_cast<std::size_t>(group_size) * sizeof(element_sums));
}

template <class Group>
REPROSUM_COLD_FUNCTION void redo_listed(Group& group, const exact_plan& plan, matrix::tile it) {
  const auto* list = static_cast<const u32*>(group.shared());
  void* memory = static_cast<char*>(group.shared()) + list_bytes(group.size());
  for (u32 i = 1; i <= list[0]; ++i) {
    const auto element = static_cast<int>(list[i]);
    const auto at = it.index_of(element / plan.shape.columns, element % plan.shape.columns);
    if (!redo_in_pairs(group, plan, at, static_cast<element_sums*>(memory)))
      redo_widely(group, plan, at, *static_cast<matrix::wide_element*>(memory));
  }
}

// A work-item has up to 32 elements of the tile, and a mask has one bit for each. Own has
//   int element(int i)                  where the work-item's element i lies in a row-major tile
//   element_estimate estimate(int i)
template <class Group, class Own>
class tile_finisher {
 public:
  REPROSUM_FUNCTION tile_finisher(Group& group, const exact_plan& plan, const exact_task& task,
                                  const Own& own)
      : group_(group), plan_(plan), task_(task), own_(own) {}

  // Writes the elements of the mask to C, or to the task's slot. Returns those left undecided.
  [[nodiscard]] REPROSUM_FUNCTION u32 take(u32 mask) const {
    u32 open = 0;
    while (mask != 0) {
      const int i = pop(mask);
      const int element = own_.element(i);
      const int row = element / plan_.shape.columns;
      const int column = element % plan_.shape.columns;
      if (row >= task_.it.rows || column >= task_.it.columns) continue;
      const element_estimate found = own_.estimate(i);
      if (task_.slot != nullptr) {
        task_.slot[element] = found;
      } else if (!settles(plan_.problem, task_.it.index_of(row, column), found)) {
        open |= 1U << i;
      }
    }
    return open;
  }

  // All work-items call this. It begins and ends with a barrier, and between them it may overwrite
  // redo_bytes() of shared memory.
  REPROSUM_FUNCTION void redo(u32 open) const {
    auto* list = static_cast<u32*>(group_.shared());
    while (group_.any(open != 0)) {
      if (group_.item() == 0) list[0] = 0;
      group_.barrier();
      if (open != 0) list[1 + fetch_add(list, 1U)] = static_cast<u32>(own_.element(pop(open)));
      group_.barrier();
      redo_listed(group_, plan_, task_.it);
    }
  }

 private:
  REPROSUM_FUNCTION static int pop(u32& mask) {
    const int i = bit_length(mask) - 1;
    mask ^= 1U << i;
    return i;
  }

  Group& group_;
  const exact_plan& plan_;
  const exact_task& task_;
  const Own& own_;
};

}  // namespace reprosum::detail::kernels
