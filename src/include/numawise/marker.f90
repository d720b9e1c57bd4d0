! The Fortran interface of libnumawise-marker; see numawise-marker(3). Module files differ between compilers,
! so compile this file with your own compiler. Blanks at the end of a name are ignored.
module numawise_marker
  implicit none

  interface
    subroutine numawise_marker_start(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine numawise_marker_stop(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine numawise_marker_work(name, flops, bytes)
      character(len=*), intent(in) :: name
      double precision, intent(in) :: flops, bytes
    end subroutine

    subroutine numawise_marker_next_group()
    end subroutine
  end interface
end module
