! With this module, code that says "use likwid" builds against numawise; see numawise-marker(3). Module files
! differ between compilers, so compile this file with your own compiler.
module likwid
  implicit none

  interface
    subroutine likwid_markerInit()
    end subroutine

    subroutine likwid_markerThreadInit()
    end subroutine

    subroutine likwid_markerClose()
    end subroutine

    subroutine likwid_markerNextGroup()
    end subroutine

    subroutine likwid_markerRegisterRegion(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine likwid_markerStartRegion(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine likwid_markerStopRegion(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine likwid_markerResetRegion(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine likwid_markerWriteFile(path)
      character(len=*), intent(in) :: path
    end subroutine

    subroutine likwid_markerGetRegion(name, room, counts, seconds, calls)
      character(len=*), intent(in) :: name
      integer, intent(inout) :: room
      double precision, intent(out) :: counts(*), seconds
      integer, intent(out) :: calls
    end subroutine
  end interface
end module
