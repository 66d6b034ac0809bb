// Memory that MPI can reach and the host cannot: a GPU's, or a stand-in for it.
#pragma once

#include <cstddef>

namespace device {

// Null if the test can run.
const char* what_is_missing();
void* allocate(std::size_t bytes);
// Either side may be on the device.
void copy(void* to, const void* from, std::size_t bytes);

}  // namespace device
