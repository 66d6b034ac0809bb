#include <reprosum/cpu/gemm.hpp>
#include <reprosum/problem/gemm/checks.hpp>

#include "method_tables.hpp"

namespace reprosum::runtime {
namespace {

// In integers, so that the caller's floating-point mode does not matter.
template <class T>
T rounded(double value) {
  const u64 bits =
      recode(detail::format_of<double>(), detail::format_of<T>(), detail::bit_cast<u64>(value));
  return detail::bit_cast<T>(static_cast<detail::bits_t<T>>(bits));
}

template <class T>
void multiply_as(const place& at, double alpha, const array& a, const array& b, double beta,
                 const array& c) {
  using matrix = detail::matrix::strided_matrix;
  const auto data = [](const array& it) { return static_cast<T*>(it.data); };
  const auto problem = detail::matrix::checked_gemm(
      rounded<T>(alpha), data(a), matrix::of(a.shape, "A"), data(b), matrix::of(b.shape, "B"),
      rounded<T>(beta), data(c), matrix::of(c.shape, "C"));
  if (at.device >= 0) return cuda::run(at, [&] { cuda::multiply(at, problem); });
  if (has_results(problem)) detail::cpu::solve(at.cpu, problem);
}

}  // namespace

void multiply(const place& at, double alpha, const array& a, const array& b, double beta,
              const array& c) {
  if (a.type != c.type || b.type != c.type ||
      (c.type != REPROSUM_FLOAT64 && c.type != REPROSUM_FLOAT32)) {
    throw unsupported(std::string("matrices must be all float64 or all float32, not ") +
                      type_numbered(a.type).name + ", " + type_numbered(b.type).name + " and " +
                      type_numbered(c.type).name);
  }
  if (a.is_swapped || b.is_swapped) throw unsupported("matrices must be in native byte order");
  (c.type == REPROSUM_FLOAT64 ? multiply_as<double> : multiply_as<float>)(at, alpha, a, b, beta, c);
}

}  // namespace reprosum::runtime
