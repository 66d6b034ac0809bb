// Methods that share a file share the loops that load their terms, which then compile once.
#include <reprosum/api/statistics.hpp>

#include "cpu_tables.hpp"

namespace reprosum::runtime {

template const engine_table& cpu_engine<binned<double, 3>>();
template const partial_table& cpu_partials<binned<double, 3>>();
template const engine_table& cpu_engine<binned<float, 3>>();
template const partial_table& cpu_partials<binned<float, 3>>();

double quick_sum(const void* x, u64 n, bool of_doubles) {
  if (of_doubles) return sum(on_cpu(), static_cast<const double*>(x), n);
  const auto total = detail::bit_cast<detail::u32>(sum(on_cpu(), static_cast<const float*>(x), n));
  return detail::bit_cast<double>(
      recode(detail::format_of<float>(), detail::format_of<double>(), total));
}

}  // namespace reprosum::runtime
