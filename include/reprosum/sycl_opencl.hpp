// Sums of OpenCL C expressions on a SYCL queue, and all of sycl.hpp. Link with OpenCL.
#pragma once

#include "sycl.hpp"
// After SYCL, which chooses the version of OpenCL's headers.
#include "api/opencl_operations.hpp"
#include "backend/opencl/sycl_session.hpp"
