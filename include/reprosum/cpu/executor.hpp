#pragma once

#include <cstdint>
#include <string>

#include "../problem/checks.hpp"
#include "../problem/gemm/tuning.hpp"
#include "isa.hpp"

namespace reprosum {

/// Changes speed, never bits. A zero leaves the choice to the library.
struct cpu_tuning {
  /// Each thread is started for no fewer terms than this.
  std::uint64_t terms_per_thread = 0;
  gemm_tuning gemm = {};
};

/// Runs an operation on this process's cores.
class on_cpu {
 public:
  /// Uses at most `threads` threads; 0 means as many as the calling thread's affinity, the
  /// process's CPU quota and OMP_NUM_THREADS allow.
  explicit on_cpu(int threads = 0, isa set = isa::best, cpu_tuning tuning = {})
      : threads_(threads), isa_(set == isa::best ? best_isa() : set), tuning_(tuning) {
    if (threads < 0) {
      detail::refuse_argument("the thread count " + std::to_string(threads) + " is negative");
    }
    detail::matrix::check_tuning(tuning.gemm);
    if (!is_supported(set)) {
      detail::refuse_argument(std::string("this processor cannot run ") + name_of(set));
    }
  }

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] isa instruction_set() const { return isa_; }
  [[nodiscard]] cpu_tuning tuning() const { return tuning_; }

 private:
  int threads_;
  isa isa_;
  cpu_tuning tuning_;
};

}  // namespace reprosum
