// The shortcut of a cumulative sum for floats whose last place is within the first two bins.
#pragma once

#include "sum.hpp"

namespace reprosum::detail::cpu {

// The runs at the start of a piece that are coarse in that way. Finer bins stay as they are there,
// and take no additions. The first run that is not ends the search, so other data pays little.
template <class Method, class T>
class coarse_runs {
  using loop = coarse_loop<Method, T>;

 public:
  explicit coarse_runs([[maybe_unused]] isa set) {
    if constexpr (are_possible) loop_ = loop_for<loop>(set);
  }

  void clear() {
    count_ = 0;
    smallest_ = ~u32{0};
  }

  // Gives the run's partial state as sum_block does, unless it or an earlier run is not coarse.
  bool take(int run, const T* terms, int n, top_bin known, partial_state<Method>& sum) {
    if (!are_possible || run != count_ || known.special != all_finite) return false;
    const u32 smallest = min(smallest_, loop_.smallest_exponent(terms, n));
    if (!is_coarse(smallest, known.top)) return false;
    const auto found = sum_block(loop_.sum, terms, n, known);
    if (!is_coarse(smallest, found.top)) return false;
    sum = {{found.top, found.special}, {found.counts[0], found.counts[1]}};
    smallest_ = smallest;
    ++count_;
    return true;
  }

  // Whether the first `runs` are coarse in bins with this top, which terms before the piece may
  // have raised.
  [[nodiscard]] bool include(int runs, int top) const {
    return are_possible && runs <= count_ && is_coarse(smallest_, top);
  }

  [[nodiscard]] auto* scan_loop() const { return loop_.scan_joined_runs; }

 private:
  static constexpr bool are_possible =
      std::is_same_v<T, float> && !has_float_bins<Method> && Method::folds > loop::folds;

  static bool is_coarse(u32 smallest, int top) {
    const int last_place =
        subnormal_exponent(format_of<float>()) - 1 + static_cast<int>(max(smallest >> 23, u32{1}));
    return last_place >= unit_exponent(grid_of<Method>(), top - (loop::folds - 1));
  }

  loop loop_{};
  int count_ = 0;
  u32 smallest_ = 0;
};

}  // namespace reprosum::detail::cpu
