// Many exact sums, whose terms lie at the same indices of one array after another.
#pragma once

#include <algorithm>
#include <vector>

#include "loops/loops.hpp"
#include "threads/sharing.hpp"

namespace reprosum::detail::cpu {

struct strided_terms {
  const void* data;
  i64 step;
};

// Each sum has a slot. The loops take sums of like length together, so slots are in their own
// order.
class gathered_sums {
 public:
  gathered_sums() = default;

  // Sum i has the terms at indices[starts[i]] up to indices[starts[i + 1]], and at least one.
  gathered_sums(const u32* starts, std::size_t sums, const u32* indices) : slots_(sums) {
    const auto count_of = [&](u32 sum) { return starts[sum + 1] - starts[sum]; };
    std::vector<u32> order;
    order.reserve(sums);
    const auto list = [&](bool long_ones) {
      for (u32 sum = 0; sum < sums; ++sum) {
        if ((count_of(sum) > longest_in_a_block) == long_ones) order.push_back(sum);
      }
      return order.size();
    };
    const std::size_t short_sums = list(false);
    list(true);
    // Sorting only near neighbours keeps their terms near in the cache.
    for (std::size_t first = 0; first < short_sums; first += sorted_together) {
      std::sort(&order[first], order.data() + min(first + sorted_together, short_sums),
                [&](u32 a, u32 b) {
                  return count_of(a) != count_of(b) ? count_of(a) > count_of(b) : a < b;
                });
    }
    for (std::size_t first = 0; first < short_sums; first += width) {
      // A last block that is not full repeats its last sum.
      const auto sum_at = [&](std::size_t lane) {
        return order[min(first + lane, short_sums - 1)];
      };
      gather_block& block = blocks_.emplace_back();
      block.first_index = indices_.size();
      for (std::size_t lane = 0; lane < width; ++lane) block.counts[lane] = count_of(sum_at(lane));
      for (u32 k = 0; k < block.counts[0]; ++k) {
        for (std::size_t lane = 0; lane < width; ++lane)
          indices_.push_back(indices[starts[sum_at(lane)] + min(k, block.counts[lane] - 1)]);
      }
    }
    for (const u32 index : indices_) last_index_ = max(last_index_, index);
    used_blocks_ = blocks_.size();
    if (used_blocks_ != 0)
      blocks_.resize(used_blocks_ + gather_block::lookahead, gather_block{blocks_.back()});
    for (std::size_t i = 0; i < short_sums; ++i) slots_[order[i]] = static_cast<u32>(i);
    long_starts_.push_back(indices_.size());
    for (std::size_t i = short_sums; i < sums; ++i) {
      slots_[order[i]] = static_cast<u32>(slots());
      indices_.insert(indices_.end(), indices + starts[order[i]], indices + starts[order[i] + 1]);
      long_starts_.push_back(indices_.size());
    }
  }

  [[nodiscard]] std::size_t slots() const { return used_blocks_ * width + long_starts_.size() - 1; }
  [[nodiscard]] u32 slot_of(std::size_t sum) const { return slots_[sum]; }

  template <class Visit>
  void for_each_index(std::size_t slot, Visit visit) const {
    if (slot >= used_blocks_ * width) {
      const u64* range = &long_starts_[slot - used_blocks_ * width];
      for (u64 i = range[0]; i < range[1]; ++i) visit(indices_[i]);
      return;
    }
    const gather_block& block = blocks_[slot / width];
    for (std::size_t k = 0; k < block.counts[slot % width]; ++k)
      visit(indices_[block.first_index + k * width + slot % width]);
  }

  template <class T>
  [[nodiscard]] state<exact> state_of(std::size_t slot, strided_terms terms) const {
    counted_state<exact> sum{};
    for_each_index(slot, [&](u32 index) {
      sum.add<T>(load_element<bits_t<T>>(terms.data, index * terms.step));
    });
    return sum.normal_bins();
  }

  // Calls take(slot, estimate) for each slot, from several threads.
  template <class T, class Take>
  void estimate_all(const on_cpu& where, strided_terms terms, Take take) const {
    run<T>(
        where, terms,
        [&](std::size_t slot, const gathered_estimates* found, int blocks) {
          for (const gathered_estimates* it = found; it != found + blocks; ++it) {
            for (std::size_t i = 0; i < width; ++i)
              take(slot++, estimate{{it->high[i], it->low[i]}, it->lost[i]});
          }
        },
        [&](std::size_t slot) {
          const state<exact> sum = state_of<T>(slot, terms);
          take(slot, sum.special == all_finite ? estimate::of(sum) : unknown_estimate());
        });
  }

  // Sets each slot's result. Where an estimate does not decide it, slowly(slot) gives its state.
  template <class T, class Out, class Slowly>
  void round_all(const on_cpu& where, strided_terms terms, Out* results, Slowly slowly) const {
    const auto round = loop_for<gather_loop<Out>>(where.instruction_set()).round;
    const auto write_slowly = [&](std::size_t slot) {
      store_bits(results + slot,
                 static_cast<bits_t<Out>>(value_bits(format_of<Out>(), slowly(slot))));
    };
    run<T>(
        where, terms,
        [&](std::size_t slot, const gathered_estimates* found, int blocks) {
          std::uint8_t doubts[batch];
          round(found, blocks, results + slot, doubts);
          for (int i = 0; i < blocks; ++i, slot += width) {
            for (std::size_t lane = 0; doubts[i] >> lane != 0; ++lane) {
              if ((doubts[i] >> lane & 1) != 0) write_slowly(slot + lane);
            }
          }
        },
        write_slowly);
  }

 private:
  static constexpr std::size_t width = gather_block::width;
  static constexpr std::size_t sorted_together = 256;
  // A longer sum would make the others of its block as long.
  static constexpr u32 longest_in_a_block = 256;
  static constexpr std::size_t batch = 32;  // of blocks
  // Terms that lie within so many bytes stay in the cache, where prefetching them only costs time.
  static constexpr u64 cached_bytes = u64{1} << 19;

  template <class T, class TakeBatch, class TakeLong>
  void run(const on_cpu& where, strided_terms terms, TakeBatch take_batch,
           TakeLong take_long) const {
    const auto loop = loop_for<gather_loop<T>>(where.instruction_set());
    const bool prefetches = last_index_ * magnitude_of(terms.step) * sizeof(T) > cached_bytes;
    const std::size_t batches = divide_up(used_blocks_, std::size_t{batch});
    const int threads = thread_count(where, indices_.size(), tuned(where, {u64{1} << 15, 1}));
    run_jobs(threads, batches + long_starts_.size() - 1, 4, [&](task_queue& tasks) {
      tasks.for_each([&](u64 job) {
        if (job >= batches) return take_long(used_blocks_ * width + (job - batches));
        const auto count = static_cast<int>(min(std::size_t{batch}, used_blocks_ - job * batch));
        gathered_estimates found[batch];
        loop.estimate(&blocks_[job * batch], count, indices_.data(), terms.data, terms.step,
                      prefetches, found);
        take_batch(job * batch * width, found, count);
      });
    });
  }

  std::vector<u32> slots_;
  std::vector<gather_block> blocks_;
  std::size_t used_blocks_ = 0;
  std::vector<u32> indices_;
  u32 last_index_ = 0;            // of the blocks' terms
  std::vector<u64> long_starts_;  // in indices_, of the sums that come after the blocks
};

}  // namespace reprosum::detail::cpu
