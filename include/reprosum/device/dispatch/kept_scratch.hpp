// The device memory that a back end keeps between calls. Each part is allocated on first use.
#pragma once

#include "temporaries.hpp"
#include "workspace.hpp"

namespace reprosum::detail::dispatch {

struct kept_scratch {
  static constexpr std::size_t staging_bytes = std::size_t{4} << 20;

  workspace space{nullptr};
  void* staging = nullptr;
  pinned_result* pinned = nullptr;
  dispatch::temporaries temporaries;

  template <class Allocate>
  workspace& get_space(Allocate allocate) {
    if (space.memory() == nullptr) space = workspace(allocate(workspace::bytes));
    return space;
  }

  template <class Allocate>
  void* get_staging(Allocate allocate) {
    if (staging == nullptr) staging = allocate(staging_bytes);
    return staging;
  }
};

}  // namespace reprosum::detail::dispatch
