#include "cuda_engine.hpp"

namespace reprosum::runtime {

template const engine_table& cuda_engine<binned<double, 3>>();
template const engine_table& cuda_engine<binned<float, 3>>();

}  // namespace reprosum::runtime
