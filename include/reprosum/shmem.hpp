// Sums with the same bits on any number of OpenSHMEM processing elements, and all of reprosum.hpp.
// The calls are collective, as those of mpi.hpp are. No argument needs to be in symmetric memory.
#pragma once

#include "api/collectives.hpp"
#include "comm/shmem.hpp"
#include "reprosum.hpp"

namespace reprosum::shmem {

/// All processing elements.
inline constexpr communicator world{};

// These are in api/collectives.hpp.
using collectives::allreduce;
using collectives::dot;
using collectives::dotc;
using collectives::sum;

}  // namespace reprosum::shmem
