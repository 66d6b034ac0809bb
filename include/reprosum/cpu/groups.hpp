// Sums by key. With few groups each thread has a table of its own, and takes a slice of the terms.
// With many, threads share a table: each reads all keys, and takes those of its own range.
#pragma once

#include <vector>

#include "../core/atomics.hpp"
#include "line_sum.hpp"

namespace reprosum::detail::cpu {

// One thread's groups. Their terms gather in compact floating-point bins, and reach the states only
// when those are full or have to move.
template <class Method>
class group_table {
 public:
  group_table(u64 first_key, u64 groups)
      : first_key_(first_key),
        states_(static_cast<std::size_t>(groups)),
        bins_(is_exact<Method> ? 0 : static_cast<std::size_t>(groups)) {}

  // Returns the position of the first key that is `limit` or more, or n.
  template <class Key>
  int add(const Key* keys, i64 step, const u64* terms, int n, u64 limit, [[maybe_unused]] isa set) {
    [[maybe_unused]] const u64 groups = min<u64>(states_.size(), limit - min(limit, first_key_));
    for (int i = 0; i < n; ++i) {
      if constexpr (!is_exact<Method>) {
        i += loop_for<scatter_loop<Method, Key>>(set).add(
            keys + i * step, step, terms + i, n - i, {first_key_, groups, limit}, bins_.data());
      }
      if (i == n) break;
      const u64 key = load_element<Key>(keys, i * step);
      if (key >= limit) return i;
      if (key - first_key_ < states_.size()) add_slowly(key - first_key_, terms[i]);
    }
    return n;
  }

  const state<Method>& finish(u64 key) {
    collect(key - first_key_);
    return states_[key - first_key_];
  }

 private:
  using binned_method = std::conditional_t<is_exact<Method>, default_method, Method>;

  void collect([[maybe_unused]] u64 group) {
    if constexpr (!is_exact<Method>) {
      state<Method>& sum = states_[group];
      if (bins_[group].limit == 0) return;
      for (int j = 0; j < Method::folds; ++j) {
        sum.low[j] += window<Method, double>{sum.top}.count_in(j, bins_[group].bins[j]);
      }
      sum.normalise();
      bins_[group].limit = 0;
    }
  }

  void add_slowly(u64 group, u64 term) {
    state<Method>& sum = states_[group];
    collect(group);
    sum.template add<double>(term);
    if constexpr (!is_exact<Method>) {
      const window<Method, double> place{sum.top};
      if (place.is_scaled()) return;
      group_bins<Method>& own = bins_[group];
      for (int j = 0; j < Method::folds; ++j) own.bins[j] = bit_cast<double>(place.empty_bits(j));
      own.limit = key_limit<Method, double>(sum.top);
      own.room = cursor<Method>::max_terms;
    }
  }

  u64 first_key_;
  std::vector<state<Method>> states_;
  std::vector<group_bins<binned_method>> bins_;
};

template <class Method>
class group_summer {
 public:
  group_summer(const on_cpu& where, const indexed_sums& task)
      : task_(task),
        set_(where.instruction_set()),
        threads_(team_size(where, task.n + task.results, tuned(where, {u64{1} << 16, 1}))) {
    // A table costs about as much as this many terms for each group.
    constexpr u64 terms_per_group = is_exact<Method> ? 64 : 16;
    const auto threads = static_cast<u64>(threads_);
    slices_ = min(max(task.n / terms_per_group / max(task.results, u64{1}), u64{1}), threads);
    range_ = max(divide_up(task.results, threads / slices_), u64{1});
    ranges_ = max(divide_up(task.results, range_), u64{1});
  }

  // Calls use(key, state) for each group; or returns the first bad key's position, and calls
  // nothing.
  template <class Use>
  u64 run(int part, Use use) {
    tables_.assign(static_cast<std::size_t>(slices_ * ranges_), {0, 0});
    u64 fault = ~no_position;
    run_jobs(threads_, tables_.size(), 1, [&](task_queue& jobs) {
      jobs.for_each([&](u64 job) { raise_atomically(&fault, ~fill_table(job, part)); });
    });
    if (~fault != no_position) return ~fault;
    run_jobs(threads_, task_.results, 1024, [&](task_queue& keys) {
      keys.for_each([&](u64 key) {
        state<Method> sum = tables_[key / range_].finish(key);
        for (u64 i = 1; i < slices_; ++i)
          sum.merge(tables_[i * ranges_ + key / range_].finish(key));
        use(key, sum);
      });
    });
    return no_position;
  }

 private:
  u64 fill_table(u64 job, int part) {
    constexpr u64 block = 512;
    const u64 first_key = job % ranges_ * range_;
    group_table<Method> table(first_key, min(range_, task_.results - first_key));
    const u64 slice = divide_up(task_.n, slices_);
    const u64 end = min(task_.n, (job / ranges_ + 1) * slice);
    const index_array& keys = task_.indices;
    // Negative keys are then out of range too.
    const u64 limit =
        keys.is_signed && !keys.is_wide ? min(task_.results, u64{1} << 31) : task_.results;
    alignas(64) u64 terms[block];
    for (u64 begin = job / ranges_ * slice; begin < end; begin += block) {
      const auto n = static_cast<int>(min(block, end - begin));
      fill(set_, plain_terms{task_.x}, stage{}, {static_cast<i64>(begin) * task_.step + part, 0, 0},
           {task_.step, 0, 0}, n, terms);
      const i64 at = static_cast<i64>(begin) * keys.step;
      const int taken = keys.is_wide ? table.add(static_cast<const u64*>(keys.data) + at, keys.step,
                                                 terms, n, limit, set_)
                                     : table.add(static_cast<const u32*>(keys.data) + at, keys.step,
                                                 terms, n, limit, set_);
      if (taken != n) return begin + static_cast<u64>(taken);
    }
    tables_[job] = std::move(table);
    return no_position;
  }

  const indexed_sums& task_;
  isa set_;
  int threads_;
  u64 slices_;
  u64 range_;
  u64 ranges_;
  std::vector<group_table<Method>> tables_;
};

template <class Method>
void perform(const on_cpu& where, const group_task<Method>& task) {
  group_summer<Method> summer(where, task);
  u64 bad_position = no_position;
  // These wait, since the imaginary parts may yet run out of memory.
  std::vector<u64> real_parts(task.parts == 2 ? static_cast<std::size_t>(task.results) : 0);
  for (int part = 0; part < task.parts && bad_position == no_position; ++part) {
    bad_position = summer.run(part, [&](u64 key, const state<Method>& sum) {
      const u64 value = value_in(task.out.type, sum);
      if (part + 1 < task.parts) {
        real_parts[key] = value;
        return;
      }
      if (part == 1) task.store(key, 0, real_parts[key]);
      task.store(key, part, value);
    });
  }
  store_element(task.bad_position, 0, bad_position);
}

}  // namespace reprosum::detail::cpu
