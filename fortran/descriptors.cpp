// The C interface on Fortran's arrays. Only reprosum.F90 calls this.
#include "descriptors.hpp"

using reprosum::fortran::described;

extern "C" {

reprosum_status reprosum_fortran_reduce(reprosum_operation what, reprosum_type type,
                                        const CFI_cdesc_t* x, const CFI_cdesc_t* y,
                                        const CFI_cdesc_t* result, reprosum_method how) {
  const described first(x, type);
  const described second(y, type);
  if (first.status() != REPROSUM_OK) return first.status();
  if (second.status() != REPROSUM_OK) return second.status();
  const bool is_dot = what == REPROSUM_DOT || what == REPROSUM_DOTC;
  return reprosum_reduce_axes(nullptr, what, first.array(), is_dot ? second.array() : nullptr,
                              nullptr, REPROSUM_ALL_AXES, described(result, type).array(), 0, how);
}

reprosum_status reprosum_fortran_scan(reprosum_type type, const CFI_cdesc_t* x, int axis,
                                      const CFI_cdesc_t* out, reprosum_method how) {
  const described from(x, type);
  const described to(out, type);
  if (from.status() != REPROSUM_OK) return from.status();
  if (to.status() != REPROSUM_OK) return to.status();
  return reprosum_cumsum_axis(nullptr, from.array(), axis, to.array(), 0, how);
}

reprosum_status reprosum_fortran_accumulate(reprosum_accumulator* sum, reprosum_type type,
                                            const CFI_cdesc_t* x) {
  const described terms(x, type);
  return terms.status() == REPROSUM_OK ? reprosum_accumulate(nullptr, sum, terms.array())
                                       : terms.status();
}

}  // extern "C"
