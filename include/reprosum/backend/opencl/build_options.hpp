// Which of a caller's build options are let through. An unknown one might change a rounding.
#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "../../problem/checks.hpp"

namespace reprosum::detail::opencl {

inline bool starts_with(const std::string& text, const char* start) {
  return text.rfind(start, 0) == 0;
}

inline void check_build_option(const std::string& option) {
  for (const char* safe : {"-w", "-Werror", "-cl-kernel-arg-info",
                           "-cl-fp32-correctly-rounded-divide-sqrt", "-cl-uniform-work-group-size",
                           "-cl-nv-verbose", "-cl-std=CL1.2", "-cl-std=CL2.0", "-cl-std=CL3.0"}) {
    if (option == safe) return;
  }
  if (starts_with(option, "-D") || starts_with(option, "-I")) return;
  for (const char* unsafe : {"-cl-fast-relaxed-math", "-cl-denorms-are-zero", "-cl-mad-enable",
                             "-cl-unsafe-math-optimizations", "-cl-finite-math-only",
                             "-cl-no-signed-zeros", "-cl-single-precision-constant"}) {
    if (option == unsafe) refuse_argument("the build option " + option + " breaks IEEE arithmetic");
  }
  refuse_argument("the build option " + option + " is not known to keep IEEE arithmetic");
}

// Each as one word: "-D x" becomes "-Dx".
inline std::vector<std::string> checked_build_options(const std::string& text) {
  std::vector<std::string> options;
  std::istringstream words(text);
  for (std::string word, value; words >> word; options.push_back(word)) {
    if (word == "-D" || word == "-I") {
      if (!(words >> value)) refuse_argument("the build option " + word + " lacks its value");
      word += value;
    }
    check_build_option(word);
  }
  return options;
}

}  // namespace reprosum::detail::opencl
