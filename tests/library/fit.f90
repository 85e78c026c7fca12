! The regression of fit.c from Fortran, in one process and by columns.
include 'echelon.f90'

program fit
  use echelon
  implicit none
  integer(c_int64_t), parameter :: m = 6000, one = 1, two = 2, three = 3
  real(c_double), target :: a(m, 2), b(m), x(3), errors(3)
  real(c_double) :: rank
  type(c_ptr) :: context, settings, result
  integer :: i

  do i = 0, m - 1
    a(i + 1, :) = [mod(i, 7), mod(i, 11)]
    b(i + 1) = 5 + 2 * a(i + 1, 1) - 3 * a(i + 1, 2) + mod(i, 2) - 0.5d0
  end do
  call require(echelon_context_create(c_null_ptr, context))
  call require(echelon_settings_create(settings))
  call require(echelon_settings_set_number(settings, c_text('intercept'), 1d0))
  call require(echelon_run(context, c_text('lstsq'), matrix(c_loc(a), m, two), matrix(c_loc(b), m, one), settings, result))
  call require(echelon_result_get_number(result, c_text('rank'), rank))
  call require(echelon_result_copy(result, c_text('X'), matrix(c_loc(x), three, one)))
  call require(echelon_result_copy(result, c_text('standard_errors'), matrix(c_loc(errors), three, one)))
  print '(7es25.16)', rank, x, errors

contains

  type(c_ptr) function matrix(values, rows, columns)
    type(c_ptr), intent(in) :: values
    integer(c_int64_t), intent(in) :: rows, columns
    call require(echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_COLUMN_MAJOR, rows, columns, values, rows, 0, &
                                             matrix))
  end function

  subroutine require(status)
    integer(c_int), intent(in) :: status
    if (status == ECHELON_OK) return
    print '(a)', fortran_text(echelon_message())
    error stop 1
  end subroutine
end program
