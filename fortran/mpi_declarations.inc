! The MPI part of the module. Handles are integers, so that it needs none of MPI's own modules.
  public :: reprosum_mpi_sum, reprosum_mpi_dot, reprosum_mpi_dotc, reprosum_mpi_cumsum
  public :: reprosum_mpi_allreduce_array
  public :: reprosum_mpi_allreduce, reprosum_mpi_reduce, reprosum_mpi_pack, reprosum_mpi_unpack
  public :: reprosum_mpi_request, reprosum_mpi_allreduce_async, reprosum_mpi_reduce_async
  public :: reprosum_mpi_wait, reprosum_mpi_test

  type :: reprosum_mpi_request
    private
    type(c_ptr) :: handle = c_null_ptr
    type(c_ptr), allocatable :: fields(:)
  end type

  interface reprosum_mpi_sum
    module procedure mpi_sum_real64, mpi_sum_real32, mpi_sum_complex128, mpi_sum_complex64
  end interface

  interface reprosum_mpi_dot
    module procedure mpi_dot_real64, mpi_dot_real32, mpi_dot_complex128, mpi_dot_complex64
  end interface

  interface reprosum_mpi_dotc
    module procedure mpi_dotc_real64, mpi_dotc_real32, mpi_dotc_complex128, mpi_dotc_complex64
  end interface

  interface reprosum_mpi_cumsum
    module procedure mpi_cumsum_real64, mpi_cumsum_real32
  end interface

  interface reprosum_mpi_allreduce_array
    module procedure mpi_array_real64, mpi_array_real32, mpi_array_complex128, mpi_array_complex64
  end interface

  interface
    integer(c_int) function c_mpi_total(comm, what, tag, x, y, total, how) &
        bind(c, name="reprosum_fortran_mpi_total")
      import
      integer(c_int), value :: comm, what, tag, how
      type(*), intent(in) :: x(..), y(..)
      type(*) :: total(..)
    end function

    integer(c_int) function c_mpi_cumsum(comm, tag, x, n, out, out_size, how) &
        bind(c, name="reprosum_fortran_mpi_cumsum")
      import
      integer(c_int), value :: comm, tag, how
      type(*), intent(in) :: x(*)
      type(*) :: out(*)
      integer(c_int64_t), value :: n, out_size
    end function

    integer(c_int) function c_mpi_array(comm, tag, x, n, how) &
        bind(c, name="reprosum_fortran_mpi_array")
      import
      integer(c_int), value :: comm, tag, how
      type(*) :: x(..)
      integer(c_int64_t), value :: n
    end function

    integer(c_int) function c_mpi_merge(comm, root, fields, count, request) &
        bind(c, name="reprosum_fortran_mpi_merge")
      import
      integer(c_int), value :: comm
      integer(c_int), intent(in), optional :: root
      type(c_ptr), intent(in) :: fields(*)
      integer(c_int64_t), value :: count
      type(c_ptr), optional :: request
    end function

    integer(c_int) function c_mpi_wait(request) bind(c, name="reprosum_mpi_wait")
      import
      type(c_ptr) :: request
    end function

    integer(c_int) function c_mpi_test(request) bind(c, name="reprosum_mpi_test")
      import
      type(c_ptr) :: request
    end function

    integer(c_int) function c_mpi_buffer(handle, buffer, bytes, datatype, op) &
        bind(c, name="reprosum_fortran_mpi_buffer")
      import
      type(c_ptr), value :: handle
      type(c_ptr) :: buffer
      integer(c_int) :: bytes, datatype, op
    end function
  end interface
