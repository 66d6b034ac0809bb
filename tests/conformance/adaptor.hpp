// Makes a subject from an executor.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <stdexcept>

#include <reprosum/reprosum.hpp>

#include "subject.hpp"

namespace tests {

// A kind of memory, and how far from a well-aligned address the data lies in it.
struct memory {
  std::function<std::shared_ptr<void>(std::size_t)> allocate;
  std::function<void(void*, const void*, std::size_t)> copy;
  std::size_t element_offset = 0;
  std::size_t byte_offset = 0;

  [[nodiscard]] memory shifted(std::size_t elements, std::size_t bytes = 0) const {
    return {allocate, copy, elements, bytes};
  }
};

inline memory host_memory() {
  return {[](std::size_t bytes) { return std::shared_ptr<void>(std::malloc(bytes), std::free); },
          [](void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }};
}

// Data between two guards. The guards read as NaN, so a stray read shows as well as a stray write.
class buffer {
 public:
  buffer(const memory& kind, const void* data, std::size_t size, std::size_t element_size)
      : kind_(kind),
        front_(guard_size + kind.element_offset * element_size + kind.byte_offset),
        size_(size),
        block_(kind.allocate(front_ + size + guard_size)) {
    const byte_string guard(front_, 0xFF);
    kind.copy(block_.get(), guard.data(), front_);
    if (size != 0) kind.copy(get<char>(), data, size);
    kind.copy(get<char>() + size, guard.data(), guard_size);
  }

  template <class T>
  [[nodiscard]] T* get() const {
    return reinterpret_cast<T*>(static_cast<char*>(block_.get()) + front_);
  }

  void read(void* data) const {
    if (size_ != 0) kind_.copy(data, get<char>(), size_);
    byte_string guards(front_ + guard_size);
    kind_.copy(guards.data(), block_.get(), front_);
    kind_.copy(guards.data() + front_, get<char>() + size_, guard_size);
    EXPECT_EQ(guards, byte_string(guards.size(), 0xFF)) << "a write went outside the output";
  }

 private:
  static constexpr std::size_t guard_size = 64;

  const memory& kind_;
  std::size_t front_;
  std::size_t size_;
  std::shared_ptr<void> block_;
};

template <class Executor>
struct adaptor {
  std::function<Executor()> executor;
  memory input;
  memory output;
  // If set, the async forms are used, and this waits for those that return nothing to wait on.
  std::function<void(const Executor&)> synchronise = {};

  response operator()(const request& asked) const {
    const method& how = asked.how;
#define DISPATCH(T, Bins, K)                                                                \
  if (how.terms.bytes == sizeof(T) && how.bins.bytes == sizeof(Bins) && how.folds == (K)) { \
    return run<T, reprosum::binned<Bins, (K)>>(asked);                                      \
  }
    FOR_EACH_TESTED_METHOD(DISPATCH)
#undef DISPATCH
    throw std::logic_error("the method is not among the tested ones");
  }

 private:
  template <class T, class Method>
  [[nodiscard]] response run(const request& asked) const {
    using accumulator = reprosum::accumulator<Method>;
    const Executor where = executor();
    const std::size_t n = asked.terms.size();
    const bool is_scan = asked.what >= operation::cumsum;
    response answer{array(asked.how.terms, is_scan ? n : 1), {}};
    byte_string& values = answer.values.bytes();
    values.assign(values.size(), 0xEE);

    const buffer in(input, asked.terms.bytes().data(), n * sizeof(T), sizeof(T));
    const buffer separate(output, values.data(), values.size(), sizeof(T));
    const buffer& out = asked.what == operation::cumsum_in_place ? in : separate;
    accumulator running = asked.start ? accumulator::from_bytes(*asked.start) : accumulator{};

    if (synchronise) {
      const memory aligned = output.shifted(0);
      const buffer state(aligned, &running, sizeof running, 1);
      run_async<T>(where, asked, in.get<T>(), out.get<T>(), state.get<accumulator>());
      state.read(&running);
    } else {
      run_blocking<T>(where, asked, in.get<T>(), out.get<T>(), running);
    }
    out.read(values.data());
    if (asked.start) answer.finish = running.to_bytes();
    return answer;
  }

  template <class T, class Method>
  void run_blocking(const Executor& where, const request& asked, const T* x, T* out,
                    reprosum::accumulator<Method>& running) const {
    const std::size_t n = asked.terms.size();
    if (asked.what == operation::sum) {
      const T total = reprosum::sum(where, x, n, Method{});
      output.copy(out, &total, sizeof total);
    } else if (asked.what == operation::accumulate) {
      reprosum::accumulate(where, running, x, n);
    } else if (asked.start) {
      running = reprosum::cumsum(where, x, out, n, running);
    } else {
      reprosum::cumsum(where, x, out, n, Method{});
    }
  }

  template <class T, class Method>
  void run_async(const Executor& where, const request& asked, const T* x, T* out,
                 reprosum::accumulator<Method>* running) const {
    const std::size_t n = asked.terms.size();
    const auto start = [&] {
      if (asked.what == operation::sum) return reprosum::sum_async(where, x, n, out, Method{});
      if (asked.what == operation::accumulate) return accumulate_async(where, running, x, n);
      if (asked.start) return reprosum::cumsum_async(where, x, out, n, running);
      return reprosum::cumsum_async(where, x, out, n, Method{});
    };
    if constexpr (std::is_void_v<decltype(start())>) {
      start();
      synchronise(where);
    } else {
      start().wait();
    }
  }
};

}  // namespace tests
