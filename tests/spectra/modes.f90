! The two lowest modes of a chain of equal masses and springs, against the known ones.

include 'echelon.f90'

program modes
  use echelon
  implicit none
  integer(c_int64_t), parameter :: n = 70, one = 1, two = 2
  real(c_double), parameter :: pi = acos(-1d0)
  real(c_double), target :: stiffness(n, n) = 0, mass(n, n) = 0, vectors(n, two), values(two)
  type(c_ptr) :: context, settings, pairs, matrices(4)
  integer :: i, j

  do i = 1, n
    stiffness(i, i) = 2
    if (i < n) stiffness(i + 1, i) = -1
    mass(i, i) = 4
  end do
  call require(echelon_settings_create(settings))
  call require(echelon_settings_set_text(settings, c_text('triangle'), c_text('lower')))
  call require(echelon_settings_set_number(settings, c_text('lowest'), 2d0))
  call require(echelon_context_create(c_null_ptr, context))
  matrices = [wrapped(c_loc(stiffness), n, n), wrapped(c_loc(mass), n, n), wrapped(c_loc(vectors), n, two), &
              wrapped(c_loc(values), two, one)]
  call require(echelon_run(context, c_text('eigh'), matrices(1), matrices(2), settings, pairs))
  call require(echelon_result_copy(pairs, to=matrices(3)))
  call require(echelon_result_copy(pairs, c_text('eigenvalues'), matrices(4)))

  do j = 1, 2
    if (.not. abs(values(j) - sin(j * pi / (2 * n + 2))**2) < 1d-14) error stop 1
    if (.not. sum(abs(abs(vectors(:, j)) * sqrt(2d0 * (n + 1)) - abs(sin([(i, i=1, n)] * j * pi / (n + 1))))) < 1d-9) &
      error stop 2
  end do
  call echelon_result_destroy(pairs)
  do i = 1, 4
    call echelon_matrix_destroy(matrices(i))
  end do
  call echelon_context_destroy(context)
  call echelon_settings_destroy(settings)

contains

  type(c_ptr) function wrapped(entries, rows, columns) result(matrix)
    type(c_ptr), value :: entries
    integer(c_int64_t), intent(in) :: rows, columns
    call require(echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_COLUMN_MAJOR, rows, columns, &
                                             entries, rows, 0, matrix))
  end function

  subroutine require(status)
    integer(c_int), intent(in) :: status
    if (status /= ECHELON_OK) error stop fortran_text(echelon_message())
  end subroutine
end program
