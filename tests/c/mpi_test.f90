! The module's collective calls against its own calls on all the data, which module_test.f90 checks.
program collective_test
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi_f08
  use reprosum
  implicit none
  real(real64) :: all(600), prefixes(600), grid(20, 30), total
  real(real64), allocatable :: own(:), out(:)
  type(reprosum_accumulator) :: whole, part, one, many(20), square(2, 2)
  type(reprosum_mpi_request) :: request
  integer(int64), allocatable :: words(:)
  character(200) :: message
  logical :: has_ended
  integer :: comm, rank, ranks, first, last, i, status, datatype, op

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  comm = MPI_COMM_WORLD%MPI_VAL
  all = [(sin(real(i, real64))*10.0_real64**mod(i, 17), i=1, size(all))]
  ! Rank 0 has nothing, unless it is alone.
  first = cut(rank) + 1
  last = cut(rank + 1)
  own = all(first:last)
  allocate (out(size(own)))

  call check(reprosum_mpi_sum(comm, all(last:first:-1)) == reprosum_sum(all), "sum")
  call check(reprosum_mpi_sum(comm, real(own)) == reprosum_sum(real(all)), "sum of real32")
  call check(reprosum_mpi_dot(comm, own, own, reprosum_exact) == reprosum_dot(all, all, reprosum_exact), "dot")
  call check(reprosum_mpi_dot(comm, cmplx(own, 1), cmplx(2, own)) == reprosum_dot(cmplx(all, 1), cmplx(2, all)), &
             "complex dot")
  call check(reprosum_mpi_dotc(comm, cmplx(own, 1), cmplx(2, own)) == reprosum_dotc(cmplx(all, 1), cmplx(2, all)), &
             "conjugated dot")
  call check(reprosum_mpi_mean(comm, own) == reprosum_mean(all), "mean")
  call check(reprosum_mpi_norm(comm, own) == reprosum_norm(all), "norm")
  call check(reprosum_mpi_mean(comm, cmplx(own, 1)) == reprosum_mean(cmplx(all, 1)), "complex mean")
  call check(reprosum_mpi_norm(comm, cmplx(own, 1)) == reprosum_norm(cmplx(all, 1)), "complex norm")
  call check(reprosum_mpi_variance(comm, own, ddof=1) == reprosum_variance(all, ddof=1), "variance")
  call check(reprosum_mpi_stddev(comm, real(own)) == reprosum_stddev(real(all)), "stddev")
  call check(reprosum_mpi_asum(comm, own) == reprosum_asum(all), "asum")
  total = reprosum_mpi_variance(comm, own, ddof=merge(-1, 0, rank == 0), stat=status, errmsg=message)
  call check_failure_on_rank_0("ddof")
  call reprosum_cumsum(all, prefixes)
  call reprosum_mpi_cumsum(comm, own, out)
  call check(count(out /= prefixes(first:last)) == 0, "cumsum")
  grid = all(rank + 1)
  call reprosum_mpi_allreduce_array(comm, grid(::2, :))
  call check(count(grid(::2, :) /= reprosum_sum(all(:ranks))) + count(grid(2::2, :) /= all(rank + 1)) == 0, "array")

  call whole%add(all)
  call part%add(own)
  one = part
  call reprosum_mpi_allreduce(comm, one)
  call check(same(one, whole), "allreduce")
  many = part
  call reprosum_mpi_reduce(comm, 0, many)
  call check(same(many(20), merge_if(rank == 0)), "reduce")
  many = part
  call reprosum_mpi_allreduce_async(comm, many, request)
  has_ended = .false.
  do while (.not. has_ended)
    call reprosum_mpi_test(request, has_ended, many)
  end do
  call check(same(many(7), whole), "allreduce_async")
  one = part
  call reprosum_mpi_reduce_async(comm, ranks - 1, one, request)
  call reprosum_mpi_wait(request, one)
  call check(same(one, merge_if(rank == ranks - 1)), "reduce_async")
  call reprosum_mpi_pack(part, words, datatype, op)
  call MPI_Allreduce(MPI_IN_PLACE, words, 1, MPI_Datatype(datatype), MPI_Op(op), MPI_COMM_WORLD)
  call reprosum_mpi_unpack(words, one)
  call check(same(one, whole), "the datatype and the operator")

  total = reprosum_mpi_dot(comm, all(:2), all(:merge(3, 2, rank == 0)), stat=status, errmsg=message)
  call check(status /= 0 .and. total /= total, "a dot product that is bad on one rank")
  call check(index(message, trim(merge("shape        ", "rank 0 failed", rank == 0))) > 0, message)
  call reprosum_mpi_cumsum(comm, all(:2), prefixes(:merge(3, 2, rank == 0)), stat=status, errmsg=message)
  call check(index(message, trim(merge("size         ", "rank 0 failed", rank == 0))) > 0, message)
  call reprosum_mpi_allreduce(comm, square, status, message)
  call check(status /= 0 .and. index(message, "one accumulator or a vector") > 0, message)
  call check_shared_sums()
  call MPI_Finalize()

contains

  subroutine check_shared_sums()
    integer, parameter :: nodes = 37
    integer(int64), parameter :: apart = 2_int64**40
    type(reprosum_mpi_shared_sums) :: plan, narrow
    real(real64) :: pairs(2, 600), totals(2, nodes)
    real(real64), allocatable, target :: values(:, :), found(:, :), by_node(:, :)
    complex, allocatable :: waves(:)
    integer, allocatable :: node_of(:), owners(:)
    integer(int64), allocatable :: ids(:)
    integer :: keys(600)
    keys = [(1 + mod(i*i + i/3, nodes), i=1, 600)]
    pairs(1, :) = all
    pairs(2, :) = all(600:1:-1)
    call reprosum_group_sum(pairs, keys, totals)
    plan = reprosum_mpi_shared_sums(comm, keys(first:last)*apart, threads=2)
    node_of = plan%nodes()
    ids = plan%node_ids()/apart
    call check(count(ids(node_of) /= keys(first:last)) == 0 .and. size(ids) == plan%node_count(), "the nodes")
    owners = [(count(ids(:plan%owned_nodes()) == i), i=1, nodes)]
    call MPI_Allreduce(MPI_IN_PLACE, owners, nodes, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call check(count(owners /= [(min(count(keys == i), 1), i=1, nodes)]) == 0, "one owner for each id")
    call check(plan%interior_nodes() == count([(count(keys == ids(i)) == count(node_of == i), i=1, size(ids))]), "interior")

    values = pairs(:, first:last)
    allocate (found, mold=values)
    allocate (by_node(2, size(ids)))
    call plan%sum(values, found)
    call check(count(found /= totals(:, keys(first:last))) == 0, "a shared sum of components")
    call plan%sum_by_node(values(2, :), by_node(1, :))
    call check(count(by_node(1, :) /= totals(2, ids)) == 0, "a shared sum of a section, by node")
    do i = 1, size(node_of)
      if (node_of(i) <= plan%interior_nodes()) values(:, i) = 0
    end do
    call plan%begin(values)
    values(:, :) = pairs(:, first:last)
    call plan%end_by_node(values, by_node)
    call check(count(by_node /= totals(:, ids)) == 0, "the interior is read by the end")
    call plan%sum(values)
    call check(count(values /= found) == 0, "a shared sum in place")

    narrow = reprosum_mpi_shared_sums(comm, [7, rank + 8, 7])
    waves = [(1, 2), (3, 4), (5, 6)]
    call narrow%begin(waves)
    call narrow%end(waves)
    call check(count(waves /= [ranks*(6, 8), (3, 4), ranks*(6, 8)]) == 0, "complex numbers")
    grid = 1
    call narrow%sum(grid(:merge(2, 3, rank == 0), 1), grid(:3, 2), status, message)
    call check_failure_on_rank_0("3 contributions, not 2")
    call narrow%begin(grid(:3, 1))
    call narrow%end(grid(:3, merge(3, 1, rank == 0)), grid(:3, 2), status, message)
    call check_failure_on_rank_0("the array that it began with")
    call check(count(grid /= 1) == 0, "a failure writes nothing")
    call narrow%sum(grid(:3, 1))
    call check(grid(1, 1) == 2*ranks, "a plan outlives a failure")
    call narrow%free()
    call narrow%sum(grid(:3, 1), stat=status, errmsg=message)
    call check(status /= 0 .and. index(message, "has been freed") > 0, message)
    narrow = reprosum_mpi_shared_sums(comm, [1], merge(-1, 1, rank == 0), status, message)
    call check_failure_on_rank_0("thread")
    call plan%free()
  end subroutine

  subroutine check_failure_on_rank_0(cause)
    character(*), intent(in) :: cause
    call check(status /= 0 .and. merge(index(message, cause), index(message, "rank 0 failed"), rank == 0) > 0, message)
  end subroutine

  integer function cut(before)
    integer, intent(in) :: before
    cut = size(all)
    if (before < ranks) cut = size(all)*max(before - 1, 0)**2/ranks**2
  end function

  type(reprosum_accumulator) function merge_if(is_root)
    logical, intent(in) :: is_root
    merge_if = part
    if (is_root) merge_if = whole
  end function

  logical function same(a, b)
    type(reprosum_accumulator), intent(in) :: a, b
    same = size(a%to_bytes()) == size(b%to_bytes())
    if (same) same = count(a%to_bytes() /= b%to_bytes()) == 0
  end function

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop "failed: "//what
  end subroutine

end program
