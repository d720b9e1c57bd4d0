! The cases of placement.c, with the arrays of Fortran.
program placement
  use, intrinsic :: iso_c_binding
  use numawise_migration
  use omp_lib
  implicit none
  interface
    subroutine wander(steps) bind(c)
      import :: c_int
      integer(c_int), value :: steps
    end subroutine
    integer(c_int) function has_sweep_left(sweeps_for_thread) bind(c)
      import :: c_int
      integer(c_int), value :: sweeps_for_thread
    end function
  end interface
  integer, parameter :: word = c_int64_t
  integer(word), allocatable, save :: suspect(:)
  integer(word) :: count, total
  integer :: sweeps
  character(16) :: chosen, argument

  call get_command_argument(1, chosen)
  call get_command_argument(2, argument)
  read (argument, *) count
  count = count*1000000/8
  call get_command_argument(3, argument)
  read (argument, *) sweeps
  allocate (suspect(count))  ! allocates suspect
  if (chosen == 'serial' .or. chosen == 'shared') call fill(suspect, 0_word, count)
  if (chosen == 'shared' .or. chosen == 'spread' .or. chosen == 'copied') then
    total = 0
    !$omp parallel reduction(+:total)
    total = total + read_table(omp_get_thread_num())
    !$omp end parallel
  else
    call run_sweeps()
  end if
  if (total == 0) error stop 'the sum is 0'

contains

  integer(word) function start_of(part)
    integer, intent(in) :: part
    start_of = count*part/omp_get_num_threads()
  end function

  subroutine fill(array, before, last)
    integer(word), intent(inout) :: array(*)
    integer(word), value :: before, last
    array(before + 1:last) = 3  ! touches
  end subroutine

  subroutine update(array, before, last)
    integer(word), intent(inout) :: array(*)
    integer(word), value :: before, last
    array(before + 1:last) = array(before + 1:last) + 3
  end subroutine

  integer(word) function look_up(table, thread)
    integer(word), intent(in) :: table(0:*)
    integer, intent(in) :: thread
    integer(word) :: state, i
    look_up = 0
    state = 1 + 7919*thread
    do while (has_sweep_left(sweeps) /= 0)
      do i = 1, 200000
        state = iand(state*1103515245_word + 12345, 2147483647_word)
        look_up = look_up + table(shiftr(state*count, 31))
      end do
    end do
  end function

  integer(word) function read_table(thread)
    integer, intent(in) :: thread
    integer(word), allocatable :: copy(:)
    if (chosen == 'spread') call fill(suspect, start_of(thread), start_of(thread + 1))
    !$omp barrier
    if (chosen == 'copied') then
      allocate (copy(count), source=3_word)
      read_table = look_up(copy, thread)
    else
      read_table = look_up(suspect, thread)
    end if
  end function

  subroutine sweep(good, phase)
    integer(word), intent(inout) :: good(*)
    integer, intent(in) :: phase
    integer :: thread, shift, part, block
    thread = omp_get_thread_num()
    shift = phase*omp_get_num_threads()/2
    part = thread
    if (chosen == 'changing' .or. chosen == 'followed') part = mod(thread + shift, omp_get_num_threads())
    if (chosen == 'wandering') call wander(shift)
    if (chosen == 'dynamic') then
      !$omp do schedule(dynamic)
      do block = 0, 255
        call update(suspect, count*block/256, count*(block + 1)/256)
      end do
    else
      call update(suspect, start_of(part), start_of(part + 1))
    end if
    call update(good, start_of(thread), start_of(thread + 1))
  end subroutine

  subroutine run_sweeps()
    integer(word), allocatable, save :: good(:), cold(:)
    integer :: thread, part, phase, step
    allocate (good(count))  ! allocates good
    allocate (cold(count/8), source=1_word)
    !$omp parallel private(thread, part)
    thread = omp_get_thread_num()
    part = merge(omp_get_num_threads() - 1 - thread, thread, chosen == 'reversed')
    if (chosen == 'wandering') call wander(0)
    if (chosen /= 'serial') call fill(suspect, start_of(part), start_of(part + 1))
    call fill(good, start_of(thread), start_of(thread + 1))
    call update(cold, start_of(thread)/8, start_of(thread + 1)/8)
    !$omp end parallel
    do phase = 0, 3
      if (chosen == 'followed') then
        call sleep(1)
        if (numawise_next_touch(suspect, int(8*count, c_size_t), 0_c_size_t) /= 0) error stop 'cannot arm'
      end if
      do step = 1, sweeps/4
        !$omp parallel
        call sweep(good, phase)
        !$omp end parallel
      end do
    end do
    if (numawise_next_touch_cancel(suspect, int(8*count, c_size_t)) /= 0) error stop 'cannot disarm'
    total = suspect(2) + good(2) + cold(2)
  end subroutine
end program
