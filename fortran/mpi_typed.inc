! The collective procedures for one type.

  function MPI_SUM_NAME(comm, x, method, stat, errmsg) result(total)
    integer, intent(in) :: comm
    NUMBER, intent(in), target :: x(..)
    type(reprosum_method), intent(in), optional :: method
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    NUMBER :: total
    total = transfer([-1_c_int64_t, -1_c_int64_t], total)
    call report(c_mpi_total(comm, operations%sum, TAG, x, x, total, chosen(method)), stat, errmsg)
  end function

  function MPI_DOT_NAME(comm, x, y, method, stat, errmsg) result(total)
    integer, intent(in) :: comm
    NUMBER, intent(in), target :: x(..), y(..)
    type(reprosum_method), intent(in), optional :: method
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    NUMBER :: total
    total = transfer([-1_c_int64_t, -1_c_int64_t], total)
    call report(c_mpi_total(comm, operations%dot, TAG, x, y, total, chosen(method)), stat, errmsg)
  end function

  function MPI_DOTC_NAME(comm, x, y, method, stat, errmsg) result(total)
    integer, intent(in) :: comm
    NUMBER, intent(in), target :: x(..), y(..)
    type(reprosum_method), intent(in), optional :: method
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    NUMBER :: total
    total = transfer([-1_c_int64_t, -1_c_int64_t], total)
    call report(c_mpi_total(comm, operations%dotc, TAG, x, y, total, chosen(method)), stat, errmsg)
  end function

  subroutine MPI_ARRAY_NAME(comm, x, method, stat, errmsg)
    integer, intent(in) :: comm
    NUMBER, intent(inout), contiguous :: x(..)
    type(reprosum_method), intent(in), optional :: method
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_mpi_array(comm, TAG, x, size(x, kind=c_int64_t), chosen(method)), stat, errmsg)
  end subroutine

#ifdef MPI_CUMSUM_NAME
  subroutine MPI_CUMSUM_NAME(comm, x, out, method, stat, errmsg)
    integer, intent(in) :: comm
    NUMBER, intent(in), contiguous :: x(:)
    NUMBER, intent(inout), contiguous :: out(:)
    type(reprosum_method), intent(in), optional :: method
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_mpi_cumsum(comm, TAG, x, size(x, kind=c_int64_t), out, size(out, kind=c_int64_t), &
                             chosen(method)), stat, errmsg)
  end subroutine
#endif
