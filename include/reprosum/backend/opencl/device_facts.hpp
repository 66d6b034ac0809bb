// What a device must have before anything is built for it.
#pragma once

#include <cstdio>

#include "../../device/dispatch/launch_plan.hpp"
#include "bindings.hpp"

namespace reprosum::detail::opencl {

struct device_facts {
  std::string language;  // as "OpenCL C 1.2"
  std::string profile;
  bool has_compiler;
  bool is_little_endian;
  cl_device_fp_config doubles;
  cl_device_fp_config floats;
  dispatch::device_limits limits;
  bool is_intel_cpu_runtime;
  // PoCL 3.1 aborts if a kernel starts on a wider grid than before while it runs on another.
  bool needs_fixed_grid;

  static device_facts of(const cl::Device& device) {
    const auto extensions = ask<std::string>(device, CL_DEVICE_EXTENSIONS);
    const bool has_fp64 = extensions.find("cl_khr_fp64") != std::string::npos;
    const cl::Platform platform(ask<cl_platform_id>(device, CL_DEVICE_PLATFORM));
    const auto runtime = ask<std::string>(platform, CL_PLATFORM_NAME);
    const bool is_cpu = (ask<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
    return {ask<std::string>(device, CL_DEVICE_OPENCL_C_VERSION),
            ask<std::string>(device, CL_DEVICE_PROFILE),
            ask<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != 0,
            ask<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) != 0,
            has_fp64 ? ask<cl_device_fp_config>(device, CL_DEVICE_DOUBLE_FP_CONFIG) : 0,
            ask<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG),
            {static_cast<int>(ask<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS)),
             static_cast<int>(
                 min<std::size_t>(ask<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE), 1024)),
             1, static_cast<std::size_t>(ask<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE))},
            is_cpu && runtime == "Intel(R) OpenCL",
            is_cpu && runtime == "Portable Computing Language"};
  }

  // Empty if nothing is.
  [[nodiscard]] std::string missing() const {
    int major = 0;
    int minor = 0;
    std::sscanf(language.c_str(), "OpenCL C %3d.%3d", &major, &minor);
    if (10 * major + minor < 12) return "OpenCL C 1.2: it has '" + language + "'";
    if (profile != "FULL_PROFILE") return "the full profile: it has " + profile;
    if (!has_compiler) return "a compiler";
    if (!is_little_endian) return "little-endian memory";
    if (doubles == 0) return "fp64";
    for (const auto& [config, type] : {std::pair(doubles, "double"), std::pair(floats, "float")}) {
      if ((config & CL_FP_ROUND_TO_NEAREST) == 0) return std::string("round-to-nearest in ") + type;
      if ((config & CL_FP_DENORM) == 0) return std::string("denormals in ") + type;
      if ((config & CL_FP_INF_NAN) == 0) return std::string("Inf and NaN in ") + type;
    }
    return "";
  }

  void check() const {
    const std::string what = missing();
    if (!what.empty()) throw std::runtime_error("reprosum: the device lacks " + what);
  }

  // Whether a float's division and square root can be made exactly rounded.
  [[nodiscard]] bool rounds_float_division() const {
    return (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  }
};

}  // namespace reprosum::detail::opencl
