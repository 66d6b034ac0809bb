#include "cuda_engine.hpp"

namespace reprosum::runtime {

template const engine_table& cuda_engine<exact>();

}  // namespace reprosum::runtime
