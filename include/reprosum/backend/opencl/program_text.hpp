// The source of the program for one kind of call.
#pragma once

#include "../../api/cumsum.hpp"
#include "build_options.hpp"
#include "request.hpp"

namespace reprosum::detail::opencl {

#define REPROSUM_AS_STRING
inline constexpr const char* accumulator_text =
#include "../../accumulator.cl"
    ;
inline constexpr const char* kernels_text =
#include "kernels.cl"
    ;
#undef REPROSUM_AS_STRING

inline std::string define(const char* name, const std::string& value) {
  return std::string("#define REPROSUM_") + name + " " + value + "\n";
}

inline std::string define(const char* name, int value) {
  return define(name, std::to_string(value));
}

inline std::string method_macros(const method_facts& method) {
  return define("FOLDS", method.folds) + define("HAS_FLOAT_BINS", method.has_float_bins ? 1 : 0);
}

inline const char* word_of_size(u64 bytes) {
  return bytes == 8 ? "ulong" : bytes == 4 ? "uint" : "ushort";
}

inline u64 tile_word_bytes(const request& it) {
  return it.has_float_terms && it.out_type != number_type::f64 ? 4 : 8;
}

// How many terms a work-item loads at once.
inline int batch_terms(const request& it) {
  return it.has_float_terms && it.inputs.size() <= 1 && !it.scans ? 16 : 8;
}

// All that one program has and another lacks.
struct program_text {
  std::string before;
  std::string after;
  std::vector<std::string> options;

  explicit program_text(const request& it) {
    std::string own_parameters;
    std::string parameters;
    std::string arguments;
    int count = 0;
    const auto next_name = [&] { return "reprosum_" + std::to_string(count++); };
    for (const input& array : it.inputs) {
      const std::string pointer = "global const " + array.type + "*";
      const std::string name = next_name();
      own_parameters.append(", ").append(pointer).append(" ").append(array.name);
      parameters.append(", global const uchar* ")
          .append(name)
          .append(", long ")
          .append(name)
          .append("_at");
      arguments.append(", (")
          .append(pointer)
          .append(")(")
          .append(name)
          .append(" + ")
          .append(name)
          .append("_at)");
    }
    for (const scalar& value : it.scalars) {
      const std::string name = next_name();
      own_parameters.append(", ").append(value.type).append(" ").append(value.name);
      parameters.append(", ").append(value.type).append(" ").append(name);
      arguments.append(", ").append(name);
    }
    const std::string function =
        "static inline __attribute__((always_inline)) reprosum_term_type "
        "reprosum_term(long i, int reprosum_part" +
        own_parameters + ")";
    before = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" + macros_for(it) +
             define("INPUTS", parameters) +
             define("TERM(i)", "reprosum_term(i, part" + arguments + ")") + types_for(it) +
             function + ";\n";

    // The caller's macros come last, out of reach of the library's text.
    for (const std::string& option : it.build_options) {
      if (!starts_with(option, "-D")) {
        options.push_back(option);
        continue;
      }
      const auto equals = option.find('=');
      after += "#define " + option.substr(2, equals - 2) + " " +
               (equals == std::string::npos ? "1" : option.substr(equals + 1)) + "\n";
    }
    after += "#line 1 \"definitions\"\n" + it.definitions + "#pragma OPENCL FP_CONTRACT OFF\n" +
             "#line 1 \"arguments\"\n" + function + " { return (\n#line 1 \"expression\"\n" +
             it.term + "\n); }\n";
  }

  [[nodiscard]] std::string source() const {
    return before + accumulator_text + kernels_text + after;
  }

  [[nodiscard]] std::string key() const {
    std::string all = before + after;
    for (const std::string& option : options) all.append(" ").append(option);
    return all;
  }

 private:
  static std::string macros_for(const request& it) {
    const ieee_format format = format_of(it.out_type);
    return method_macros(it.method) + define("HIGHEST_UNSCALED", it.method.highest_unscaled) +
           define("ALWAYS_FITS", it.method.always_fits ? 1 : 0) +
           define("SCALED_LEVELS", window<default_method, double>::scaled_levels) +
           define("TERMS_PER_CARRY", terms_per_carry<default_method>) +
           define("BATCH", batch_terms(it)) + define("SCANS", it.scans ? 1 : 0) +
           define("PARTS", it.scans ? it.parts : 0) +
           define("REVERSED", is_reversed(it.kind) ? 1 : 0) +
           define("EXCLUSIVE", is_exclusive(it.kind) ? 1 : 0) +
           define("OUTPUT_FORMAT", "{" + std::to_string(format.precision) + ", " +
                                       std::to_string(format.max_exponent) + "}");
  }

  static std::string types_for(const request& it) {
    return std::string("typedef ") + (it.has_float_terms ? "float" : "double") +
           " reprosum_term_type;\ntypedef " + word_of_size(size_of(it.out_type)) +
           " reprosum_output_word;\ntypedef " + word_of_size(tile_word_bytes(it)) +
           " reprosum_tile_word;\n";
  }
};

}  // namespace reprosum::detail::opencl

namespace reprosum::opencl {

/// The OpenCL C accumulator for a method, to put before your own kernels' source.
template <class Method = default_method>
[[nodiscard]] std::string accumulator_source() {
  namespace own = detail::opencl;
  return own::method_macros(own::method_facts::of<Method>()) + own::accumulator_text + "#line 1\n";
}

}  // namespace reprosum::opencl
