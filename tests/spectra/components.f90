! The first principal component of points on a line.

include 'echelon.f90'

program components
  use echelon
  implicit none
  integer(c_int64_t), parameter :: m = 5, n = 2, one = 1
  real(c_double), parameter :: along(m) = [-2, -1, 0, 1, 2]
  real(c_double), target :: points(m, n), u(m), s(one), vh(n)
  type(c_ptr) :: context, settings, triple, matrices(4)
  integer :: i

  points(:, 1) = 7 + 3 * along
  points(:, 2) = 1 - 4 * along
  call require(echelon_settings_create(settings))
  call require(echelon_settings_set_text(settings, c_text('center'), c_text('true')))
  call require(echelon_settings_set_number(settings, c_text('count'), 1d0))
  call require(echelon_context_create(c_null_ptr, context))
  call wrap(c_loc(points), m, n, matrices(1))
  call wrap(c_loc(s), one, one, matrices(2))
  call wrap(c_loc(u), m, one, matrices(3))
  call wrap(c_loc(vh), one, n, matrices(4))
  call require(echelon_run(context, c_text('svd'), matrices(1), c_null_ptr, settings, triple))
  call require(echelon_result_copy(triple, to=matrices(2)))
  call require(echelon_result_copy(triple, c_text('U'), matrices(3)))
  call require(echelon_result_copy(triple, c_text('Vh'), matrices(4)))

  if (.not. abs(s(1) - sqrt(250d0)) < 1d-13) error stop 1
  if (.not. sum(abs(vh - [-0.6d0, 0.8d0])) + sum(abs(u + along / sqrt(10d0))) < 1d-14) error stop 2
  call echelon_result_destroy(triple)
  do i = 1, 4
    call echelon_matrix_destroy(matrices(i))
  end do
  call echelon_context_destroy(context)
  call echelon_settings_destroy(settings)

contains

  subroutine wrap(entries, rows, columns, matrix)
    type(c_ptr), value :: entries
    integer(c_int64_t), intent(in) :: rows, columns
    type(c_ptr), intent(out) :: matrix
    call require(echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_COLUMN_MAJOR, rows, columns, &
                                             entries, rows, 0, matrix))
  end subroutine

  subroutine require(status)
    integer(c_int), intent(in) :: status
    if (status /= ECHELON_OK) error stop fortran_text(echelon_message())
  end subroutine
end program
