! Spends its time in a module's procedure, an external one, and the main program.
module ocean
contains
  subroutine advect(value)
    double precision :: value
    integer :: step
    !$omp parallel num_threads(1)
    do step = 1, 30000000
      value = value * 0.999d0 + 1
    end do
    !$omp end parallel
  end subroutine
end module

subroutine old_style(value)
  double precision :: value
  integer :: step
  do step = 1, 30000000
    value = value * 0.998d0 + 1
  end do
end subroutine

program model
  use ocean
  double precision :: value
  integer :: step
  value = command_argument_count()
  call advect(value)
  call old_style(value)
  do step = 1, 30000000
    value = value * 0.997d0 + 1
  end do
  if (value < 0) print *, value
end program
