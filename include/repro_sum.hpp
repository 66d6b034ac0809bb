// The interface of SyclReproSum 1.4.0, with the same bits, on top of reprosum/sycl.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <sycl/sycl.hpp>

#include "reprosum/sycl.hpp"

// The interface level that this header offers.
#define SYCL_REPRO_SUM_VERSION_MAJOR 1
#define SYCL_REPRO_SUM_VERSION_MINOR 4
#define SYCL_REPRO_SUM_VERSION_PATCH 0
#define SYCL_REPRO_SUM_VERSION 10400

namespace adn {

namespace detail {

namespace dispatch = reprosum::detail::dispatch;
namespace sycl_backend = reprosum::detail::sycl_backend;

// The device is checked also where no kernel will run. Groups of more than 256 work-items are no
// faster, and may not fit a GPU's registers; the bits are the same.
template <class Plan>
reprosum::device_tuning checked_tuning(const sycl_backend::device_facts& facts, int group_size,
                                       Plan plan) {
  sycl_backend::check_capabilities(facts);
  dispatch::check_fits({1, group_size, 0}, facts.limits);
  const reprosum::device_tuning tuning{group_size < 256 ? group_size : 256};
  dispatch::check_fits(plan(1, facts.limits, tuning).shape, facts.limits);
  return tuning;
}

template <int WG_SIZE, class Plan>
reprosum::on_sycl checked_executor(sycl::queue& queue, const std::vector<sycl::event>& after,
                                   Plan plan) {
  static_assert(WG_SIZE >= 2 && WG_SIZE <= 1024 && (WG_SIZE & (WG_SIZE - 1)) == 0,
                "reprosum: WG_SIZE must be a power of two from 2 to 1024");
  const auto facts = sycl_backend::facts_of(queue.get_device());
  return reprosum::on_sycl(queue, after, {false, checked_tuning(facts, WG_SIZE, plan)});
}

}  // namespace detail

template <typename T>
inline constexpr std::uint64_t max_reproducible_count = reprosum::binned<T>::capacity;

/// The sum of x[0..n) in K bins of type T, once the events have ended.
template <int K = 3, int WG_SIZE = 256, typename T>
T sum(sycl::queue& queue, const T* x, std::size_t n, const std::vector<sycl::event>& after) {
  using method = reprosum::binned<T, K>;
  if (n == 0) return T{};
  // The arguments are checked before the device is.
  T result{};
  const reprosum::detail::range_view terms(x, n);
  using form = reprosum::detail::reduction<reprosum::detail::operation::sum, T, method>;
  check(form(method{}).of_ranges(terms, terms, form::output(&result)));
  return reprosum::sum(
      detail::checked_executor<WG_SIZE>(queue, after, detail::dispatch::plan_sum<method, T>), x, n,
      method{});
}

template <int K = 3, int WG_SIZE = 256, typename T>
T sum(sycl::queue& queue, const T* x, std::size_t n) {
  return adn::sum<K, WG_SIZE>(queue, x, n, {});
}

/// Sets out[i] to the sum of in[0..i], once the events have ended. `out` may be `in`.
template <int K = 3, int WG_SIZE = 256, typename T>
void cumsum(sycl::queue& queue, const T* in, T* out, std::size_t n,
            const std::vector<sycl::event>& after) {
  using method = reprosum::binned<T, K>;
  if (n == 0) return;
  check(reprosum::detail::scan_of_array(in, out, n, method{}));
  reprosum::cumsum(
      detail::checked_executor<WG_SIZE>(queue, after, detail::dispatch::plan_scan<method, T>), in,
      out, n, method{});
}

template <int K = 3, int WG_SIZE = 256, typename T>
void cumsum(sycl::queue& queue, const T* in, T* out, std::size_t n) {
  adn::cumsum<K, WG_SIZE>(queue, in, out, n, {});
}

/// Throws std::runtime_error unless the device, as this program was compiled, can sum T rightly.
template <typename T>
void validate_environment(sycl::queue& queue) {
  using method = reprosum::binned<T>;
  detail::sycl_backend::naming_errors([&] {
    detail::sycl_backend::with_kernels(
        detail::sycl_backend::facts_of(queue.get_device()),
        [&](auto kernels) { kernels.template self_test<method, T>(reprosum::on_sycl(queue)); });
  });
}

}  // namespace adn
