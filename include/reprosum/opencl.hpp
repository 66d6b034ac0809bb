// Reproducible sums on OpenCL devices, and all of reprosum.hpp. Link with OpenCL.
#pragma once

#include "api/opencl_operations.hpp"
#include "backend/opencl/session.hpp"
#include "reprosum.hpp"
