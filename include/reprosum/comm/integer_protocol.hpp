// Merges the messages of all ranks through a library that has only built-in operators: a maximum
// agrees on the tops, and a sum adds the words of state_words.hpp.
#pragma once

#include <algorithm>
#include <functional>

#include "message.hpp"

namespace reprosum::detail::comm {

enum class integer_op { maximum, sum };

// An all-reduce in place. Every rank gives the same count, of up to max_allreduce_words.
using integer_allreduce = std::function<void(integer_op op, i64* words, std::size_t count)>;

inline constexpr std::size_t max_allreduce_words = std::size_t{1} << 16;

// The first all-reduce has one size whatever the arguments are. It holds that many tops.
inline constexpr std::size_t first_tops = 27;

// The maximum of a number's complement gives its minimum, and the two ends show any difference.
inline std::vector<i64> agree_by_integers(message& own, const integer_allreduce& allreduce) {
  enum { failed_rank, code, least_code, count, least_count, first_top };
  const agreement mine = own.agreed();
  i64 words[first_top + first_tops] = {~i64{mine.failed_rank}, static_cast<i64>(mine.code),
                                       ~static_cast<i64>(mine.code), static_cast<i64>(mine.count),
                                       ~static_cast<i64>(mine.count)};
  for (std::size_t i = 0; i < min(own.count(), first_tops); ++i) {
    words[first_top + i] = own.kind().top(own.state(i));
  }
  allreduce(integer_op::maximum, words, std::size(words));

  const auto end_at = [&](i64 its_code, i64 its_count) {
    return agreement{static_cast<u64>(its_code), static_cast<u64>(its_count),
                     static_cast<i32>(~words[failed_rank]), agreement::none};
  };
  agreement all = end_at(words[code], words[count]);
  all.merge(end_at(~words[least_code], ~words[least_count]));
  own.set_agreed(all);
  own.check();
  return {words + first_top, std::end(words)};
}

inline void merge_by_integers(message& own, const integer_allreduce& allreduce) {
  std::vector<i64> tops = agree_by_integers(own, allreduce);
  const state_kind& kind = own.kind();
  const std::size_t batch = min(own.count(), max_allreduce_words / kind.words);
  std::vector<i64> words(batch * kind.words);
  for (std::size_t first = 0; first < own.count(); first += batch) {
    const std::size_t size = min(batch, own.count() - first);
    if (own.count() > first_tops) {
      tops.resize(size);
      for (std::size_t i = 0; i < size; ++i) tops[i] = kind.top(own.state(first + i));
      allreduce(integer_op::maximum, tops.data(), size);
    }
    for (std::size_t i = 0; i < size; ++i) {
      kind.to_words(own.state(first + i), static_cast<int>(tops[i]), &words[i * kind.words]);
    }
    allreduce(integer_op::sum, words.data(), size * kind.words);
    for (std::size_t i = 0; i < size; ++i) {
      kind.from_words(&words[i * kind.words], static_cast<int>(tops[i]), own.state(first + i));
    }
  }
  own.check_capacity();
}

// The Ranks of calls.hpp, over such an all-reduce.
struct integer_ranks {
  int rank;
  int size;
  integer_allreduce allreduce;

  template <class Pack>
  [[nodiscard]] message merge(std::size_t /*inline_bytes*/, Pack pack) const {
    message own(rank, 0, pack);
    merge_by_integers(own, allreduce);
    return own;
  }
};

}  // namespace reprosum::detail::comm
