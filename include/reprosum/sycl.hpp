// Reproducible sums on SYCL 2020 devices, and all of reprosum.hpp.
#pragma once

#include "api/sycl_collectives.hpp"
#include "backend/sycl/engine.hpp"
#include "reprosum.hpp"
