! An allocatable array and a module's, each used at random.
module tables
  implicit none
  integer, parameter :: n = 1048576
  integer :: fixed(0:n - 1)  ! [module]
contains
  subroutine walk(table)
    integer, intent(in) :: table(0:n - 1)
    integer :: i, at
    real :: start, now
    call cpu_time(start)
    now = start
    at = 0
    do while (now < start + 0.1)
      do i = 1, 100000
        at = table(at)
      end do
      call cpu_time(now)
    end do
    print *, at
  end subroutine
end module

program allocations
  use tables
  implicit none
  integer, allocatable :: field(:)
  integer :: i
  allocate (field(0:n - 1))  ! [allocate]
  do i = 0, n - 1
    field(i) = iand(5*i + 40503, n - 1)  ! [touch]
  end do
  fixed = field  ! [copy]
  call walk(field)
  call walk(fixed)
  deallocate (field)
end program
