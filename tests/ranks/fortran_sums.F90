! A plain MPI program for three ranks, whose sums are right only under libreprosum_pmpi. It is built
! once for each of MPI's bindings, and prints how many floating-point sums each rank has made.
program fortran_sums
#if defined(WITH_MPI_F08)
  use mpi_f08
#elif defined(WITH_MPI)
  use mpi
#endif
  use, intrinsic :: iso_fortran_env, only: real32, real64
  implicit none
#if defined(WITH_MPI_F08)
  type(MPI_Request) :: request, requests(5)
  type(MPI_Datatype) :: doubles(3), floats(2), double_pairs(2), float_pairs(2)
  type(MPI_Status) :: status
#else
#if !defined(WITH_MPI)
  include 'mpif.h'
#endif
  integer :: request, requests(5), doubles(3), floats(2), double_pairs(2), float_pairs(2)
  integer :: status(MPI_STATUS_SIZE)
#endif
  ! Long blocking sums take another path than short ones.
  integer, parameter :: longest = 300, lengths(2) = [6, longest]
  real(real64) :: terms(longest), sums(longest), grid(longest, 3)
  real(real64), asynchronous :: x(longest), later(longest, 5)
  real(real32) :: y(longest)
  complex(real64) :: z(longest)
  complex(real32) :: w(longest)
  integer :: rank, ierror, i, j, n, shares(3), made
  logical :: has_ended

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  made = 0
  ! No order of floating-point additions gets three neighbouring columns right.
  sums = [(1 + mod(i, 7), i = 1, longest)]
  terms = [(merge(sums(i), (1 - mod(rank + i, 3))*1e17_real64, mod(rank + i, 3) == 1), i = 1, longest)]

  doubles(:2) = [MPI_DOUBLE_PRECISION, MPI_REAL8]
  call MPI_Type_create_f90_real(15, 300, doubles(3), ierror)
  floats = [MPI_REAL, MPI_REAL4]
  double_pairs = [MPI_DOUBLE_COMPLEX, MPI_COMPLEX16]
  float_pairs = [MPI_COMPLEX, MPI_COMPLEX8]

  do j = 1, size(lengths)
    n = lengths(j)
    do i = 1, size(doubles)
      x = 0
      call MPI_Allreduce(terms, x, n, doubles(i), MPI_SUM, MPI_COMM_WORLD, ierror)
      call check(all(x(:n) == sums(:n)), 'doubles')
    end do
    do i = 1, 2
      y = real(terms, real32)
      call MPI_Allreduce(MPI_IN_PLACE, y, n, floats(i), MPI_SUM, MPI_COMM_WORLD, ierror)
      call check(all(y(:n) == sums(:n)), 'floats')
      z = cmplx(terms, -terms, real64)
      call MPI_Allreduce(MPI_IN_PLACE, z, n, double_pairs(i), MPI_SUM, MPI_COMM_WORLD, ierror)
      call check(all(z(:n) == cmplx(sums(:n), -sums(:n), real64)), 'complex doubles')
      w = cmplx(terms, -terms, real32)
      call MPI_Allreduce(MPI_IN_PLACE, w, n, float_pairs(i), MPI_SUM, MPI_COMM_WORLD, ierror)
      call check(all(w(:n) == cmplx(sums(:n), -sums(:n), real32)), 'complex floats')
    end do

    shares = n/3
    later = 0
    call MPI_Reduce(terms, later(1, 1), n, MPI_REAL8, MPI_SUM, 1, MPI_COMM_WORLD, ierror)
    call MPI_Scan(terms, later(1, 2), n, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, ierror)
    call MPI_Exscan(terms, later(1, 3), n, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, ierror)
    call MPI_Reduce_scatter(terms, later(1, 4), shares, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, ierror)
    call MPI_Reduce_scatter_block(terms, later(1, 5), n/3, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, ierror)
    call check_other_calls()

    later = 0
    call MPI_Ireduce(terms, later(1, 1), n, MPI_REAL8, MPI_SUM, 1, MPI_COMM_WORLD, requests(1), ierror)
    call MPI_Iscan(terms, later(1, 2), n, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, requests(2), ierror)
    call MPI_Iexscan(terms, later(1, 3), n, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, requests(3), ierror)
    later(:, 4) = terms
    call MPI_Ireduce_scatter(MPI_IN_PLACE, later(1, 4), shares, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, &
                             requests(4), ierror)
    call MPI_Ireduce_scatter_block(terms, later(1, 5), n/3, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, &
                                   requests(5), ierror)
    call MPI_Waitall(5, requests, MPI_STATUSES_IGNORE, ierror)
    call check_other_calls()
  end do

  do i = 1, 3
    x = terms
    call MPI_Iallreduce(MPI_IN_PLACE, x, longest, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, request, ierror)
    has_ended = i == 1
    if (i == 1) call MPI_Wait(request, status, ierror)
    do while (.not. has_ended)
      if (i == 2) call MPI_Test(request, has_ended, status, ierror)
      if (i == 3) call MPI_Request_get_status(request, has_ended, status, ierror)
    end do
    call check(all(x == sums), 'a non-blocking sum')
    call MPI_Wait(request, status, ierror)
  end do

  grid = spread(terms, 2, 3)
  call MPI_Allreduce(MPI_IN_PLACE, grid(4:9, 2), 6, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, ierror)
  call check(all(grid(4:9, 2) == sums(4:9)) .and. all(grid(10:, 2) == terms(10:)), 'a section')
  ! Where the compiler does not copy a strided section, MPICH refuses to sum it, as without preloading.
  if (.not. MPI_SUBARRAYS_SUPPORTED) then
    call MPI_Allreduce(terms(1:11:2), grid(1:11:2, 3), 6, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, ierror)
    call check(all(grid(1:11:2, 3) == sums(1:11:2)) .and. all(grid(2::2, 3) == terms(2::2)), 'strides')
  end if

  ! This alone is for the library to name.
  x = 2
  call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE_PRECISION, MPI_PROD, MPI_COMM_WORLD, ierror)
  if (x(1) /= 8) error stop 'wrong: the product'

  if (rank == 0) print '(i0)', made
  call MPI_Finalize(ierror)

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    made = made + 1
    if (holds) return
    print *, 'wrong: ', what
    error stop 1
  end subroutine

  subroutine check_other_calls()
    integer :: column
    real(real64) :: of_first(n), share(n/3)
    of_first = [(merge(sums(column), (1 - mod(column, 3))*1e17_real64, mod(column, 3) == 1), column = 1, n)]
    share = sums(rank*n/3 + 1:(rank + 1)*n/3)
    call check(rank /= 1 .or. all(later(:n, 1) == sums(:n)), 'reduce')
    call check(rank /= 2 .or. all(later(:n, 2) == sums(:n)), 'scan')
    call check(rank /= 1 .or. all(later(:n, 3) == of_first), 'exscan')
    call check(all(later(:n/3, 4) == share), 'reduce_scatter')
    call check(all(later(:n/3, 5) == share), 'reduce_scatter_block')
  end subroutine

end program
