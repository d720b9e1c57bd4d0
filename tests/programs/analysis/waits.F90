! With MPI it does what waits_mpi.c does. Without, two OpenMP threads have serial time, imbalance and a lock.
module planted
  implicit none
contains
  double precision function now()
    integer(8) :: count, rate
    call system_clock(count, rate)
    now = dble(count) / dble(rate)
  end function

  double precision function work(seconds)
    double precision, intent(in) :: seconds
    double precision :: last
    last = now() + seconds
    work = now()
    do while (work < last)
      work = now()
    end do
  end function

#ifndef WITH_MPI
  subroutine sweep(lock, ends, waited)
    use omp_lib
    integer(omp_lock_kind), intent(inout) :: lock
    double precision, intent(inout) :: ends(0:1), waited
    double precision :: before
    !$omp parallel num_threads(2) private(before) ! the region
    before = now()
    call omp_set_lock(lock)
    waited = waited + now() - before
    before = work(2d-3)
    call omp_unset_lock(lock)
    ends(omp_get_thread_num()) = work(1d-3 + 6d-3 * omp_get_thread_num())
    !$omp end parallel
  end subroutine
#endif
end module

program waits
  use planted
#ifdef WITH_MPI
  use mpi
  implicit none
  integer :: rank, step, error
  double precision :: begun, start, before, in_mpi, seconds
  begun = now()
  call mpi_init(error)
  start = now()
  call mpi_comm_rank(mpi_comm_world, rank, error)
  in_mpi = 0
  do step = 1, 50
    before = work(merge(1d-2, 2.5d-3, rank == 1))
    call mpi_barrier(mpi_comm_world, error)
    in_mpi = in_mpi + now() - before
  end do
  seconds = now() - start
  call mpi_finalize(error)
  print '(i0, 3f12.6)', rank, in_mpi, seconds - in_mpi, now() - begun - seconds
#else
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: lock
  double precision :: start, before, ends(0:1), serial, imbalance, waited, all
  start = now()
  serial = 0
  imbalance = 0
  waited = 0
  call omp_init_lock(lock)
  do while (now() < start + 0.5d0)
    before = now()
    serial = serial + work(4d-3) - before
    call sweep(lock, ends, waited)
    imbalance = imbalance + abs(ends(1) - ends(0))
  end do
  all = 2 * (now() - start)
  print '(3(a, f8.6), a)', '{"serial": ', serial / all, ', "imbalance": ', imbalance / all, ', "locks": ', &
    waited / all, '}'
#endif
end program
