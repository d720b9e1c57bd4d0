! Both Fortran modules. Prints the calls that LIKWID's interface reports.
program marked
  use likwid
  use numawise_marker
  implicit none
  character(len=20) :: padded = "own"
  integer :: i, room, calls
  double precision :: counts(4), seconds

  call likwid_markerInit()
  do i = 1, 2
    call likwid_markerStartRegion("theirs")
    call numawise_marker_start(padded)
    call numawise_marker_work("own", 10d0, 80d0)
    call numawise_marker_stop("own")
    call likwid_markerStopRegion("theirs")
  end do
  room = 4
  call likwid_markerGetRegion("theirs", room, counts, seconds, calls)
  print *, calls
  call likwid_markerClose()
end program
