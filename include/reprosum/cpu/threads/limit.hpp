// How many threads the process is meant to use, whatever cores it can see.
#pragma once

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "../../core/compiler.hpp"

namespace reprosum::detail::cpu {

inline constexpr int no_thread_limit = INT_MAX;

// Empty if the file cannot be read.
inline std::string text_of_file(const std::string& path) {
  char text[8192];
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  const std::size_t size = std::fread(text, 1, sizeof text, file);
  std::fclose(file);
  return {text, size};
}

// For a quota and a period, with white space between. A quota of "max" or -1 is none.
inline int cores_of_quota(const std::string& text) {
  char* rest = nullptr;
  const long long quota = std::strtoll(text.c_str(), &rest, 10);
  const long long period = std::strtoll(rest, nullptr, 10);
  if (quota <= 0 || period <= 0) return no_thread_limit;
  return static_cast<int>(min<long long>(divide_up(quota, period), no_thread_limit));
}

// The tightest CPU quota of the process's control group and those above it, rounded up to cores.
// A container mounts its own group as the top folder, which the walk upwards also reaches.
inline int cgroup_cores(const std::string& root = "") {
  const std::string groups = text_of_file(root + "/proc/self/cgroup");
  int cores = no_thread_limit;
  for (std::size_t at = 0, end = 0; (end = groups.find('\n', at)) != std::string::npos;
       at = end + 1) {
    // A line is "number:controllers:path". Version 2 of control groups names no controllers.
    const std::size_t names = groups.find(':', at) + 1;
    const std::size_t path = groups.find(':', names) + 1;
    if (names <= at || path <= names || path > end) break;
    const std::string controllers = groups.substr(names, path - 1 - names);
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string top = root + (is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    for (std::string folder = top + groups.substr(path, end - path); folder.size() >= top.size();
         folder.erase(folder.rfind('/'))) {
      cores = min(cores,
                  cores_of_quota(is_version_2 ? text_of_file(folder + "/cpu.max")
                                              : text_of_file(folder + "/cpu.cfs_quota_us") +
                                                    text_of_file(folder + "/cpu.cfs_period_us")));
    }
  }
  return cores;
}

// OMP_NUM_THREADS may be a list, whose first number is for the outermost level.
inline int openmp_threads() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const long long threads = text != nullptr ? std::strtoll(text, nullptr, 10) : 0;
  return threads > 0 && threads < no_thread_limit ? static_cast<int>(threads) : no_thread_limit;
}

REPROSUM_OUT_OF_LINE inline int thread_limit() {
  // Reading the files takes longer than a small sum. No lock guards this, as a fork could leave
  // one held.
  static std::atomic<int> quota{0};
  if (quota == 0) quota = cgroup_cores();
  return min(quota.load(), openmp_threads());
}

}  // namespace reprosum::detail::cpu
