! Shows next touch. One thread fills an array, as it would when reading a file, so all pages are on one NUMA
! node. The pages then move to the threads that use them.
!
! To build and run it:
!   gfortran -O2 -fopenmp next_touch.f90 $(pkg-config --cflags --libs numawise)
!   pin ./a.out
program next_touch
  use, intrinsic :: iso_c_binding
  use numawise_migration
  implicit none
  integer, parameter :: count = 2**22
  real(c_double), allocatable :: array(:)
  real(c_double) :: total
  integer(c_size_t) :: size_bytes
  integer(c_int64_t) :: to_node, from_node
  integer :: i

  allocate (array(count), source=1d0)
  size_bytes = count*c_sizeof(array(1))
  if (numawise_next_touch(array, size_bytes, 0_c_size_t) /= 0) error stop 'cannot arm the array'

  total = 0
  !$omp parallel do schedule(static) reduction(+:total)
  do i = 1, count
    total = total + array(i)
  end do

  if (numawise_next_touch_cancel(array, size_bytes) /= 0) error stop 'cannot disarm the array'
  if (numawise_moved_pages(0, to_node, from_node) /= 0) error stop 'there is no node 0'
  print '(a,i0)', 'the sum is ', nint(total)
  print '(a,i0,a,i0,a)', 'node 0: ', to_node, ' pages came, ', from_node, ' left'
end program
