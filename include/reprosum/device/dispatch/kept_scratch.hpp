// The device memory that a back end keeps between calls. Each part is allocated on first use.
#pragma once

#include "temporaries.hpp"
#include "workspace.hpp"

namespace reprosum::detail::dispatch {

struct kept_scratch {
  // How much of an array that kernels cannot reach is copied to the device at a time.
  static constexpr std::size_t staging_bytes = std::size_t{4} << 20;

  workspace space{nullptr};
  pinned_result* pinned = nullptr;
  dispatch::temporaries temporaries;

  template <class Allocate>
  workspace& get_space(Allocate allocate) {
    if (space.memory() == nullptr) space = workspace(allocate(workspace::bytes));
    return space;
  }
};

}  // namespace reprosum::detail::dispatch
