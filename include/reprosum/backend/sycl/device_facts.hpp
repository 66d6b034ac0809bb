// What the library needs to know about a SYCL device, asked for once.
#pragma once

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <sycl/sycl.hpp>

#include "../../device/dispatch/launch_plan.hpp"

namespace reprosum::detail::sycl_backend {

struct device_facts {
  dispatch::device_limits limits;
  const char* missing;  // a capability that the kernels need, or null
  bool is_cpu;
  bool is_sub_device;
  bool forward_progress;
  bool is_intel_cpu_runtime;
  bool has_host_usm;
};

inline const char* missing_arithmetic(const std::vector<sycl::info::fp_config>& offered) {
  const auto lacks = [&](sycl::info::fp_config wanted) {
    return std::find(offered.begin(), offered.end(), wanted) == offered.end();
  };
  if (lacks(sycl::info::fp_config::round_to_nearest)) return "round-to-nearest";
  if (lacks(sycl::info::fp_config::denorm)) return "denormals";
  return lacks(sycl::info::fp_config::inf_nan) ? "Inf and NaN" : nullptr;
}

inline const char* missing_capability(const sycl::device& device) {
  namespace info = sycl::info::device;
  if (!device.has(sycl::aspect::fp64)) return "fp64";
  if (!device.has(sycl::aspect::usm_device_allocations)) return "device USM";
  const char* in_doubles = missing_arithmetic(device.get_info<info::double_fp_config>());
  return in_doubles != nullptr ? in_doubles
                               : missing_arithmetic(device.get_info<info::single_fp_config>());
}

inline device_facts ask_for_facts(const sycl::device& device) {
  namespace info = sycl::info::device;
  constexpr u32 nvidia = 0x10DE;
  const auto widths = device.get_info<info::sub_group_sizes>();
  const std::string runtime = device.get_platform().get_info<sycl::info::platform::name>();
  device_facts facts{};
  facts.limits = {
      static_cast<int>(device.get_info<info::max_compute_units>()),
      static_cast<int>(min<std::size_t>(device.get_info<info::max_work_group_size>(), 1024)),
      widths.empty() ? 1 : static_cast<int>(*std::min_element(widths.begin(), widths.end())),
      static_cast<std::size_t>(device.get_info<info::local_mem_size>()),
      device.has(sycl::aspect::atomic64),
      static_cast<std::size_t>(device.is_gpu() ? device.get_info<info::global_mem_cache_size>()
                                               : 0)};
  facts.missing = missing_capability(device);
  facts.is_cpu = device.is_cpu();
  facts.is_sub_device = device.get_info<info::partition_type_property>() !=
                        sycl::info::partition_property::no_partition;
  facts.forward_progress =
      device.is_gpu() && device.get_info<info::vendor_id>() == nvidia && facts.limits.has_atomic64;
  facts.is_intel_cpu_runtime = facts.is_cpu && runtime == "Intel(R) OpenCL";
  facts.has_host_usm = device.has(sycl::aspect::usm_host_allocations);
  return facts;
}

// Sub-devices come and go, so they are asked each time.
inline device_facts facts_of(const sycl::device& device) {
  struct record {
    std::mutex mutex;
    std::vector<std::pair<sycl::device, device_facts>> devices;
  };
  // Never destroyed: at exit the SYCL runtime may be gone already.
  static record& known = *new record;
  const std::lock_guard<std::mutex> lock(known.mutex);
  for (const auto& [other, facts] : known.devices) {
    if (other == device) return facts;
  }
  const device_facts facts = ask_for_facts(device);
  if (!facts.is_sub_device) known.devices.emplace_back(device, facts);
  return facts;
}

inline void check_capabilities(const device_facts& facts) {
  if (facts.missing == nullptr) return;
  throw std::runtime_error(std::string("reprosum: the SYCL device lacks ") + facts.missing);
}

}  // namespace reprosum::detail::sycl_backend
