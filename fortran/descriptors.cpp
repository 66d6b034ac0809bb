// Turns Fortran's array descriptors into those of reprosum.h. Only reprosum.F90 calls this.
#include <ISO_Fortran_binding.h>
#include <reprosum.h>

namespace {

class described {
 public:
  described(const CFI_cdesc_t* from, reprosum_type type)
      : array_{from->base_addr, type, from->rank, shape_, strides_} {
    const auto size = static_cast<CFI_index_t>(from->elem_len);
    for (int axis = 0; axis < from->rank; ++axis) {
      shape_[axis] = from->dim[axis].extent;
      strides_[axis] = from->dim[axis].sm / size;
      is_whole_ = is_whole_ && from->dim[axis].sm % size == 0;
    }
  }

  [[nodiscard]] const reprosum_array* array() const { return &array_; }
  [[nodiscard]] bool is_whole() const { return is_whole_; }

 private:
  int64_t shape_[CFI_MAX_RANK] = {};
  int64_t strides_[CFI_MAX_RANK] = {};
  reprosum_array array_;
  bool is_whole_ = true;
};

// The module has the message for this.
constexpr reprosum_status fractional_strides = -1;

}  // namespace

extern "C" {

reprosum_status reprosum_fortran_reduce(reprosum_operation what, reprosum_type type,
                                        const CFI_cdesc_t* x, const CFI_cdesc_t* y,
                                        const CFI_cdesc_t* result, reprosum_method how) {
  const described first(x, type);
  const described second(y, type);
  if (!first.is_whole() || !second.is_whole()) return fractional_strides;
  return reprosum_reduce(nullptr, what, first.array(),
                         what == REPROSUM_SUM ? nullptr : second.array(), nullptr,
                         REPROSUM_ALL_AXES, described(result, type).array(), 0, how);
}

reprosum_status reprosum_fortran_scan(reprosum_type type, const CFI_cdesc_t* x, int axis,
                                      const CFI_cdesc_t* out, reprosum_method how) {
  const described from(x, type);
  const described to(out, type);
  if (!from.is_whole() || !to.is_whole()) return fractional_strides;
  return reprosum_scan(nullptr, from.array(), axis, to.array(), 0, how);
}

reprosum_status reprosum_fortran_accumulate(reprosum_accumulator* sum, reprosum_type type,
                                            const CFI_cdesc_t* x) {
  const described terms(x, type);
  return terms.is_whole() ? reprosum_accumulate(nullptr, sum, terms.array()) : fractional_strides;
}

}  // extern "C"
