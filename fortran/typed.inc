! The procedures for one type. reprosum.F90 defines NUMBER, TAG and the names.

  function SUM_NAME(x, method, stat, errmsg) result(total)
    NUMBER, intent(in), target :: x(..)
    type(reprosum_method), intent(in), optional :: method
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    NUMBER :: total
    total = transfer([-1_c_int64_t, -1_c_int64_t], total)  ! all bits set: a NaN in each part
    call report(c_reduce(operations%sum, TAG, x, x, total, chosen(method)), stat, errmsg)
  end function

  function DOT_NAME(x, y, method, stat, errmsg) result(total)
    NUMBER, intent(in), target :: x(..), y(..)
    type(reprosum_method), intent(in), optional :: method
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    NUMBER :: total
    total = transfer([-1_c_int64_t, -1_c_int64_t], total)  ! all bits set: a NaN in each part
    call report(c_reduce(operations%dot, TAG, x, y, total, chosen(method)), stat, errmsg)
  end function

  function DOTC_NAME(x, y, method, stat, errmsg) result(total)
    NUMBER, intent(in), target :: x(..), y(..)
    type(reprosum_method), intent(in), optional :: method
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    NUMBER :: total
    total = transfer([-1_c_int64_t, -1_c_int64_t], total)  ! all bits set: a NaN in each part
    call report(c_reduce(operations%dotc, TAG, x, y, total, chosen(method)), stat, errmsg)
  end function

  subroutine CUMSUM_NAME(x, out, dim, method, stat, errmsg)
    NUMBER, intent(in), target :: x(..)
    NUMBER, intent(inout), target :: out(..)
    integer, intent(in), optional :: dim
    type(reprosum_method), intent(in), optional :: method
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: axis, status
    axis = 0
    if (present(dim)) axis = dim - 1
    status = bad_dim
    if (axis >= 0 .and. axis < rank(x)) status = c_scan(TAG, x, axis, out, chosen(method))
    call report(status, stat, errmsg)
  end subroutine

#ifdef REPROSUM_MPI
#include "mpi_typed.inc"
#endif

#undef NUMBER
#undef TAG
#undef SUM_NAME
#undef DOT_NAME
#undef DOTC_NAME
#undef CUMSUM_NAME
#undef MPI_SUM_NAME
#undef MPI_DOT_NAME
#undef MPI_DOTC_NAME
#undef MPI_ARRAY_NAME
#undef MPI_CUMSUM_NAME
