// The demo's table: each row sums the same numbers in some other way.
#pragma once

#include <chrono>
#include <cstdio>
#include <functional>
#include <set>
#include <string>
#include <vector>

class table {
 public:
  using summation = std::function<double()>;

  table() { std::printf("%-36s %34s %34s\n", "", "ordinary sum", "reprosum"); }

  void add_row(const std::string& name, const summation& ordinary, const summation& ours) {
    std::printf("%-36s", name.c_str());
    ordinary_.insert(print_timed(ordinary));
    ours_.insert(print_timed(ours));
    std::printf("\n");
  }

  [[nodiscard]] std::size_t ordinary_results() const { return ordinary_.size(); }
  [[nodiscard]] std::size_t our_results() const { return ours_.size(); }

 private:
  // The best of three runs, so that start-up costs stay out.
  static double print_timed(const summation& run) {
    double result = 0;
    std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
    for (int i = 0; i < 3; ++i) {
      const auto start = std::chrono::steady_clock::now();
      result = run();
      best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
    }
    std::printf(" %23.16e %7.2f ms", result, best.count());
    return result;
  }

  std::set<double> ordinary_;
  std::set<double> ours_;
};

void add_cuda_rows(table& results, const std::vector<double>& values);
void add_sycl_rows(table& results, const std::vector<double>& values);
