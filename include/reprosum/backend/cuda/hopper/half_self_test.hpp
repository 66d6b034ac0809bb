// Tests on first use that a device's tensor cores follow the definition of a step of halves, which
// NVIDIA does not promise.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <vector>

#include "../../../core/half_step.hpp"
#include "half_launch.hpp"

namespace reprosum::detail::cuda::hopper {

// A product of two square matrices, with three steps for each element.
class half_probe {
 public:
  static constexpr int side = 48;

  // A line's exponents lie in a narrow or a wide window, at either end of the range or in its
  // middle. Some lines are sparse, and some have a number that is not finite.
  explicit half_probe(number_type type) : type_(type) {
    const ieee_format format = format_of(type);
    const auto fields = static_cast<u32>(2 * format.max_exponent - 1);
    std::minstd_rand random;
    const auto below = [&](u32 limit) { return static_cast<u32>(random() >> 8) % limit; };
    for (int line = 0; line < 2 * side; ++line) {
      const u32 width = line % 2 == 0 ? 2 : 14;
      const u32 places[] = {0, fields / 4 - width / 2, fields / 2 - width / 2, fields / 2,
                            fields - width};
      for (int k = 0; k < side; ++k) {
        u32 field = places[line % 5] + below(width);
        if (line % 23 == 22 && k == line % side) field = fields;
        const u32 fraction =
            field == fields && line < side ? 0 : below(1U << (format.precision - 1));
        const bool is_zero = line % 3 == 2 && field != fields && below(8) != 0;
        const u32 magnitude = is_zero ? 0 : field << (format.precision - 1) | fraction;
        factors_.push_back(static_cast<std::uint16_t>(below(2) << 15 | magnitude));
      }
    }
  }

  // The tensor cores' bits, or nothing if the kernel cannot run here. It uses a stream of its own,
  // so it waits for no other work, and no graph captures it.
  template <class Queue>
  [[nodiscard]] std::vector<u32> run() const {
    const relaxed_capture_mode relaxed;
    cudaStream_t made = nullptr;
    check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking), "create a stream");
    const std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream(made,
                                                                            cudaStreamDestroy);
    std::vector<u32> found(side * side);
    Queue own{on_cuda(made)};
    own.will_block();
    auto* factors =
        dispatch::temporary_array<std::uint16_t>(own, dispatch::temporary::x, factors_.size());
    auto* results = dispatch::zeroed_array<u32>(own, dispatch::temporary::out, found.size());
    own.copy(factors, factors_.data(), factors_.size() * sizeof(std::uint16_t));
    const matrix::gemm_problem problem{1,
                                       side,
                                       side,
                                       side,
                                       type_,
                                       {factors, 0, side, 1},
                                       {factors + side * side, 0, side, 1},
                                       {results, number_type::f32, 0, side, 1},
                                       {},
                                       1,
                                       0};
    if (!launch_halves(own, problem)) return {};
    own.copy(found.data(), results, found.size() * sizeof(u32));
    own.wait();
    return found;
  }

  // By the definition, but for the number of products in a step.
  [[nodiscard]] std::vector<u32> in_steps_of(int length) const {
    std::vector<float> values;
    for (const std::uint16_t bits : factors_)
      values.push_back(
          bit_cast<float>(static_cast<u32>(recode(format_of(type_), format_of<float>(), bits))));
    std::vector<u32> wanted;
    for (int i = 0; i < side * side; ++i) {
      const float* row = values.data() + i / side * side;
      const float* column = values.data() + (side + i % side) * side;
      float sum = 0;
      for (int k = 0; k < side; k += length)
        sum = half_step::of(type_, row + k, 1, column + k, 1, length, sum);
      wanted.push_back(bit_cast<u32>(sum));
    }
    return wanted;
  }

 private:
  number_type type_;
  std::vector<std::uint16_t> factors_;  // the rows, and then the columns
};

template <class Queue>
bool has_trusted_half_kernels() {
  struct record {
    std::mutex mutex;
    std::map<int, bool> verdicts;
  };
  // Never destroyed, for calls at exit.
  static record& known = *new record;
  const int device = current_device();
  const std::lock_guard<std::mutex> lock(known.mutex);
  if (const auto found = known.verdicts.find(device); found != known.verdicts.end())
    return found->second;
  const auto passes = [](number_type type) {
    const half_probe probe(type);
    const std::vector<u32> found = probe.run<Queue>();
    return !found.empty() && found == probe.in_steps_of(half_step::length);
  };
  return known.verdicts[device] = passes(number_type::bf16) && passes(number_type::f16);
}

}  // namespace reprosum::detail::cuda::hopper
