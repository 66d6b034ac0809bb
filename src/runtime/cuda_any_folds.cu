#include "cuda_engine.hpp"

namespace reprosum::runtime {

template const engine_table& cuda_engine<detail::any_folds<double>>();
template const engine_table& cuda_engine<detail::any_folds<float>>();

}  // namespace reprosum::runtime
