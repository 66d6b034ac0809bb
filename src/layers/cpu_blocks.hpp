// How the CPU's loops get their instruction set, and their operands as blocks of floats.
#pragma once

#include <algorithm>
#include <reprosum/cpu/threads/sharing.hpp>

#include "elements.hpp"
#include "layers.hpp"

// Before a loop whose output may be one of its inputs, but overlaps them in no other way.
#ifdef __clang__
#define REPROSUM_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define REPROSUM_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace reprosum::layers::cpu {

using detail::cpu::task_queue;

// Loop::run is inlined into one function for each instruction set, where the compiler vectorises
// it.
template <class Loop, class Signature = decltype(Loop::run)>
struct compiled;

template <class Loop, class... Arguments>
struct compiled<Loop, void(Arguments...)> {
  static void portable(Arguments... arguments) { Loop::run(arguments...); }
#ifdef __x86_64__
  __attribute__((target("avx2,fma"))) static void avx2(Arguments... arguments) {
    Loop::run(arguments...);
  }
  __attribute__((target("avx512f,fma"))) static void avx512(Arguments... arguments) {
    Loop::run(arguments...);
  }
#endif

  static auto for_set([[maybe_unused]] isa set) {
#ifdef __x86_64__
    if (set == isa::avx512) return &avx512;
    if (set == isa::avx2) return &avx2;
#endif
    return &portable;
  }
};

// The blocks of all operands fit in the first cache together.
inline constexpr int block_size = 1024;

// Calls work(tasks) on as many threads as the elements are worth. A task is some of the items.
template <class Work>
void share(const on_cpu& where, i64 items, i64 elements_per_item, const Work& work) {
  constexpr detail::cpu::sharing plan{16 * block_size, 8 * block_size};
  const auto each = static_cast<u64>(elements_per_item);
  const int threads = detail::cpu::thread_count(where, static_cast<u64>(items) * each, plan);
  // Long tasks keep the prefetchers going.
  const u64 share_of_thread = static_cast<u64>(items) / static_cast<u64>(8 * threads);
  const u64 task_size = clamped(share_of_thread, divide_up(plan.task_size, each),
                                divide_up(16 * plan.task_size, each));
  detail::cpu::run_jobs(static_cast<int>(min<i64>(threads, items)), static_cast<u64>(items),
                        task_size, work);
}

struct load_loop {
  REPROSUM_FUNCTION static void run(const operand& x, i64 at, int count, float* __restrict to) {
    const i64 stride = x.strides[0];
    with_element(x.type, [&](auto element) REPROSUM_LAMBDA {
      const auto* from = static_cast<const typename decltype(element)::stored*>(x.data) + at;
      if (stride == 1) {
        for (int i = 0; i < count; ++i) to[i] = element.widen(from[i]);
      } else if (stride != 0) {
        for (int i = 0; i < count; ++i, from += stride) to[i] = element.widen(*from);
      }
    });
    if (stride == 0) std::fill_n(to, count, load_number(x.type, x.data, at));
  }
};

struct store_loop {
  REPROSUM_FUNCTION static void run(const operand& x, i64 at, int count,
                                    const float* __restrict from) {
    const i64 stride = x.strides[0];
    with_element(x.type, [&](auto element) REPROSUM_LAMBDA {
      auto* to = static_cast<typename decltype(element)::stored*>(x.data) + at;
      if (stride == 1) {
        for (int i = 0; i < count; ++i) to[i] = element.round(from[i]);
      } else {
        for (int i = 0; i < count; ++i, to += stride) *to = element.round(from[i]);
      }
    });
  }
};

// One thread's view of up to block_size consecutive elements of each operand. Floats that lie side
// by side are used where they are, and all others go through buffers.
class blocks {
 public:
  blocks(const layout& all, isa set)
      : all_(all),
        load_(compiled<load_loop>::for_set(set)),
        store_(compiled<store_loop>::for_set(set)) {
    for (int k = 1; k <= all.inputs; ++k) {
      const operand& x = all.operands[k];
      if (x.data == nullptr) std::fill_n(buffers_[k], min<i64>(block_size, all.size()), x.constant);
    }
  }

  // The block may run on into later rows.
  void move_to(i64 row, i64 column, int count) {
    if (row != row_) starts_ = starts(all_, row);
    row_ = row;
    column_ = column;
    count_ = count;
  }

  // Loads the inputs from `first` up to `last`, and returns all by their numbers.
  const float* const* read(int first, int last) {
    for (int k = first + 1; k <= last; ++k) floats_[k] = place_of(k);
    for_each_run([&](const starts& at, i64 column, int done, int count) {
      for (int k = first + 1; k <= last; ++k) {
        const operand& x = all_.operands[k];
        if (x.data != nullptr && floats_[k] == buffers_[k])
          load_(x, at.of[k] + column * x.strides[0], count, buffers_[k] + done);
      }
    });
    return floats_ + 1;
  }

  // Where to put results, whose NaNs must be canonical, before calling write().
  float* results() { return place_of(0); }

  void write() {
    if (results() != buffers_[0]) return;
    const operand& out = all_.operands[0];
    for_each_run([&](const starts& at, i64 column, int done, int count) {
      store_(out, at.of[0] + column * out.strides[0], count, buffers_[0] + done);
    });
  }

 private:
  using starts = row_starts<1 + max_inputs>;

  float* place_of(int k) {
    const operand& x = all_.operands[k];
    const bool is_direct = x.data != nullptr && x.type == REPROSUM_FLOAT32 && x.strides[0] == 1 &&
                           column_ + count_ <= all_.columns();
    return is_direct ? static_cast<float*>(x.data) + starts_.of[k] + column_ : buffers_[k];
  }

  // Visits the block's part of each row.
  template <class Visit>
  void for_each_run(Visit visit) const {
    auto done = static_cast<int>(min<i64>(count_, all_.columns() - column_));
    visit(starts_, column_, 0, done);
    for (i64 row = row_ + 1; done < count_; ++row) {
      const auto count = static_cast<int>(min<i64>(count_ - done, all_.columns()));
      visit(starts(all_, row), 0, done, count);
      done += count;
    }
  }

  const layout& all_;
  decltype(load_loop::run)* load_;
  decltype(store_loop::run)* store_;
  i64 row_ = 0;
  i64 column_ = 0;
  int count_ = 0;
  starts starts_{all_, 0};
  const float* floats_[1 + max_inputs] = {};
  alignas(64) float buffers_[1 + max_inputs][block_size];
};

// Calls visit(view, index, count) on several threads, for blocks that cover all elements.
template <class Visit>
void for_each_block(const on_cpu& where, const layout& all, const Visit& visit) {
  // Shorter rows share a block, at the price of a copy.
  constexpr i64 long_row = 128;
  share(where, all.size(), 1, [&](task_queue& tasks) {
    blocks view(all, where.instruction_set());
    for (auto own = tasks.claim(); own.size != 0; own = tasks.claim()) {
      const auto end = static_cast<i64>(own.begin + own.size);
      for (auto index = static_cast<i64>(own.begin); index < end;) {
        const i64 column = index % all.columns();
        const i64 most = all.columns() < long_row ? block_size : all.columns() - column;
        const auto count = static_cast<int>(min<i64>(min(most, end - index), block_size));
        view.move_to(index / all.columns(), column, count);
        visit(view, index, count);
        view.write();
        index += count;
      }
    }
  });
}

}  // namespace reprosum::layers::cpu
