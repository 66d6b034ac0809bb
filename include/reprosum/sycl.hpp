// Reproducible sums on SYCL 2020 devices, and all of reprosum.hpp.
#pragma once

#include "backend/sycl/collectives.hpp"
#include "backend/sycl/engine.hpp"
#include "reprosum.hpp"
