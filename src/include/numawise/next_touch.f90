! The Fortran interface of numawise/next_touch.h; see numawise(3). Module files differ between compilers, so
! compile this file with your own compiler. Pass only contiguous arrays. For any other array, the compiler
! would pass a copy, and the pages of the copy would move.
module numawise_migration
  use, intrinsic :: iso_c_binding, only: c_int, c_int64_t, c_size_t
  implicit none

  interface
    integer(c_int) function numawise_next_touch(array, size_bytes, chunk_bytes) bind(c)
      import
      type(*), dimension(*) :: array
      integer(c_size_t), value :: size_bytes, chunk_bytes
    end function

    integer(c_int) function numawise_next_touch_cancel(array, size_bytes) bind(c)
      import
      type(*), dimension(*) :: array
      integer(c_size_t), value :: size_bytes
    end function

    integer(c_int) function numawise_pull(array, size_bytes) bind(c)
      import
      type(*), dimension(*) :: array
      integer(c_size_t), value :: size_bytes
    end function

    integer(c_int) function numawise_moved_pages(node, to_node, from_node) bind(c)
      import
      integer(c_int), value :: node
      integer(c_int64_t), intent(out) :: to_node, from_node
    end function
  end interface
end module
