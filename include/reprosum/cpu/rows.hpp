// Statistics and cumulative sums along the rows of strided arrays.
#pragma once

#include <mutex>

#include "../core/exact_cursor.hpp"
#include "piece_scanner.hpp"
#include "row_jobs.hpp"

namespace reprosum::detail::cpu {

inline bool are_all_done(const stage* stages, std::size_t count) {
  while (count != 0 && stages[count - 1].rule == term_rule::none) --count;
  return count == 0;
}

// The state of each row, or with `parts_apart` of each part of each row.
template <class Method, class Source>
std::vector<state<Method>> sum_jobs(const row_jobs& jobs, const Source& source,
                                    const row_layout& layout, const stage& first,
                                    const stage* stages, isa set, bool parts_apart = false) {
  const u64 per_row = parts_apart ? jobs.parts() : 1;
  std::vector<state<Method>> all(static_cast<std::size_t>(layout.rows.size * per_row));
  std::mutex merging;
  jobs.run([&](auto each) {
    block_adder<Method, Source> adder(jobs, source, layout, first, set);
    each([&](const row_jobs::job& it) {
      const state<Method>* sums =
          adder.sum(it, stages != nullptr ? stages + it.first_row : nullptr);
      state<Method>* own = &all[it.first_row * per_row + it.part % per_row];
      std::unique_lock<std::mutex> lock(merging, std::defer_lock);
      if (per_row != jobs.parts()) lock.lock();
      for (u64 i = 0; i < static_cast<u64>(it.rows); ++i) own[i * per_row].merge(sums[i]);
    });
  });
  return all;
}

template <class Method, class Source>
void reduce_split_rows(const row_jobs& jobs, const reduction_task<Method, Source>& task, isa set) {
  const stage first = task.what.first_stage();
  std::vector<stage> stages(static_cast<std::size_t>(task.layout.rows.size), first);
  for (const stage* later = nullptr; !are_all_done(stages.data(), stages.size());
       later = stages.data()) {
    const auto sums = sum_jobs<Method>(jobs, task.source, task.layout, first, later, set);
    const default_float_mode mode;
    for (u64 row = 0; row < stages.size(); ++row) {
      if (stages[row].rule == term_rule::none) continue;
      task.template advance<Source::has_stages>(row, stages[row], sums[row]);
    }
  }
}

template <class Method, class Source>
void perform(const on_cpu& where, const reduction_task<Method, Source>& task) {
  using adder_type = block_adder<Method, Source>;
  const row_jobs jobs(where, task.layout, adder_type::blocks_for(task.layout));
  if (jobs.parts() > 1) return reduce_split_rows(jobs, task, where.instruction_set());
  const stage first = task.what.first_stage();
  jobs.run([&](auto each) {
    adder_type adder(jobs, task.source, task.layout, first, where.instruction_set());
    std::vector<stage> stages;
    stages.reserve(jobs.width());
    each([&](const row_jobs::job& it) {
      if (task.what.is_one_sum() && adder.write_sums(it, task.out)) return;
      stages.assign(static_cast<std::size_t>(it.rows), first);
      for (const stage* later = nullptr; !are_all_done(stages.data(), stages.size());
           later = stages.data()) {
        const state<Method>* sums = adder.sum(it, later);
        for (u64 i = 0; i < stages.size(); ++i) {
          if (stages[i].rule != term_rule::none)
            task.template advance<Source::has_stages>(it.first_row + i, stages[i], sums[i]);
        }
      }
    });
  });
}

// One thread's cumulative sums along lines, through a buffer of doubles.
template <class Method>
class line_scanner {
 public:
  line_scanner(const scan_task<Method>& task, isa set) : task_(task), set_(set) {}

  void scan(state<Method>& sum, offsets at, int n) {
    const offsets step = task_.layout.along();
    for (int count = 0; n > 0; n -= count, at = at.plus(step, count)) {
      count = min(n, int{buffer_terms});
      fill(set_, plain_terms{task_.x}, stage{}, at, step, count, terms_);
      const u64* values = terms_;
      if (task_.exclusive) {
        terms_[-1] = prefix_in_double(sum, task_.out.type);
        --values;
      }
      scan_buffer(sum, count);
      with_output_type(task_.out, [&](output_array out) REPROSUM_LAMBDA {
        for (int i = 0; i < count; ++i)
          out.store(at.out + i * step.out, narrow(out.type, values[i]));
      });
    }
  }

 private:
  static constexpr int buffer_terms = 2048;

  void scan_buffer(state<Method>& sum, int n) {
    if constexpr (is_exact<Method>) {
      scan_exactly(sum, terms_, n, task_.out.type != number_type::f64);
    } else if (constexpr int too_short_for_lanes = 64; n <= too_short_for_lanes) {
      scan_serially<double>(sum, terms_, terms_, n);
    } else {
      auto* terms = reinterpret_cast<double*>(terms_);
      piece_scanner<Method, double> scanner(set_);
      const tally<Method> own = scanner.survey(terms, n, sum);
      scanner.scan(sum, terms, terms, n);
      sum.merge(own);
    }
  }

  const scan_task<Method>& task_;
  isa set_;
  alignas(64) u64 buffer_[8 + buffer_terms];
  u64* terms_ = buffer_ + 8;
};

// With `row_starts`, each row goes on from the state that its `y` offset picks.
template <class Method>
void perform(const on_cpu& where, const scan_task<Method>& task,
             const counted_state<Method>* row_starts = nullptr) {
  const row_layout& layout = task.layout;
  const isa set = where.instruction_set();
  // Wider blocks would be split sooner, and split rows are read twice.
  const bool in_lanes = block_adder<Method, plain_terms>::suits_lanes(layout);
  const row_jobs jobs(where, layout, in_lanes ? row_blocks::lanes : row_blocks::one_by_one);
  const state<Method> start = task.running.before(layout.terms.size);
  std::vector<state<Method>> parts;
  if (jobs.parts() > 1) {
    parts = sum_jobs<Method>(jobs, plain_terms{task.x}, layout, stage{}, nullptr, set, true);
    for (u64 i = 0; i < parts.size(); ++i) {
      if (i % jobs.parts() != 0) parts[i].merge(parts[i - 1]);
    }
  }
  jobs.run([&](auto each) {
    line_scanner<Method> scanner(task, set);
    std::vector<state<Method>> sums(jobs.width());
    each([&](const row_jobs::job& it) {
      for (u64 i = 0; i < static_cast<u64>(it.rows); ++i) {
        const i64 own_start = it.start.plus(layout.across(), static_cast<i64>(i)).y;
        sums[i] = row_starts != nullptr ? row_starts[own_start].bins : start;
        if (it.part != 0) sums[i].merge(parts[(it.first_row + i) * jobs.parts() + it.part - 1]);
      }
      jobs.for_each_piece(it, [&](int row, u64 begin, u64 end) {
        const offsets at =
            it.start.plus(layout.across(), row).plus(layout.along(), static_cast<i64>(begin));
        scanner.scan(sums[static_cast<std::size_t>(row)], at, static_cast<int>(end - begin));
      });
      if (it.part == jobs.parts() - 1) task.running.leave(sums[0], layout.terms.size);
    });
  });
}

}  // namespace reprosum::detail::cpu
