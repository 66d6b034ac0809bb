// Turns Fortran's array descriptors into those of reprosum.h. Only reprosum.F90 calls this.
#include <ISO_Fortran_binding.h>
#include <reprosum.h>

namespace {

// The module has the messages for these.
constexpr reprosum_status fractional_strides = -1;
constexpr reprosum_status unknown_size = -3;

class described {
 public:
  described(const CFI_cdesc_t* from, reprosum_type type)
      : array_{from->base_addr, type, from->rank, shape_, strides_} {
    const auto size = static_cast<CFI_index_t>(from->elem_len);
    for (int axis = 0; axis < from->rank; ++axis) {
      // An empty section may have a negative extent. A last one of -1 may also mean "assumed size".
      const CFI_index_t extent = from->dim[axis].extent;
      if (extent == -1 && axis == from->rank - 1) status_ = unknown_size;
      shape_[axis] = extent > 0 ? extent : 0;
      strides_[axis] = from->dim[axis].sm / size;
      if (from->dim[axis].sm % size != 0) status_ = fractional_strides;
    }
  }

  [[nodiscard]] const reprosum_array* array() const { return &array_; }
  [[nodiscard]] reprosum_status status() const { return status_; }

 private:
  int64_t shape_[CFI_MAX_RANK] = {};
  int64_t strides_[CFI_MAX_RANK] = {};
  reprosum_array array_;
  reprosum_status status_ = REPROSUM_OK;
};

}  // namespace

extern "C" {

reprosum_status reprosum_fortran_reduce(reprosum_operation what, reprosum_type type,
                                        const CFI_cdesc_t* x, const CFI_cdesc_t* y,
                                        const CFI_cdesc_t* result, reprosum_method how) {
  const described first(x, type);
  const described second(y, type);
  if (first.status() != REPROSUM_OK) return first.status();
  if (second.status() != REPROSUM_OK) return second.status();
  return reprosum_reduce(nullptr, what, first.array(),
                         what == REPROSUM_SUM ? nullptr : second.array(), nullptr,
                         REPROSUM_ALL_AXES, described(result, type).array(), 0, how);
}

reprosum_status reprosum_fortran_scan(reprosum_type type, const CFI_cdesc_t* x, int axis,
                                      const CFI_cdesc_t* out, reprosum_method how) {
  const described from(x, type);
  const described to(out, type);
  if (from.status() != REPROSUM_OK) return from.status();
  if (to.status() != REPROSUM_OK) return to.status();
  return reprosum_scan(nullptr, from.array(), axis, to.array(), 0, how);
}

reprosum_status reprosum_fortran_accumulate(reprosum_accumulator* sum, reprosum_type type,
                                            const CFI_cdesc_t* x) {
  const described terms(x, type);
  return terms.status() == REPROSUM_OK ? reprosum_accumulate(nullptr, sum, terms.array())
                                       : terms.status();
}

}  // extern "C"
