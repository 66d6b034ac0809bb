#include "cpu_tables.hpp"

namespace reprosum::runtime {

template const engine_table& cpu_engine<exact>();
template const partial_table& cpu_partials<exact>();
template const engine_table& cpu_engine<detail::any_folds<double>>();
template const partial_table& cpu_partials<detail::any_folds<double>>();
template const engine_table& cpu_engine<detail::any_folds<float>>();
template const partial_table& cpu_partials<detail::any_folds<float>>();

}  // namespace reprosum::runtime
