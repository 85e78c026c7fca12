! Factors a matrix once, and then solves with it at each step of an implicit scheme for the heat equation.
!
!     gfortran factor.f90 $(pkg-config --cflags --libs echelon) -o factor && ./factor

include 'echelon.f90'

program factor
  use echelon
  implicit none
  integer(c_int64_t), parameter :: n = 150, one = 1
  integer, parameter :: steps = 5
  real(c_double), parameter :: pi = acos(-1d0)
  real(c_double), target :: stiffness(n, n), heat(n)
  real(c_double) :: mode(n), error
  type(c_ptr) :: context, settings, k, u, cholesky, kept, solution
  integer :: i

  stiffness = 0
  do i = 1, n
    stiffness(i, i) = 2
    mode(i) = sin(20 * pi * i / (n + 1))
  end do
  do i = 2, n
    stiffness(i, i - 1) = -1
  end do
  heat = mode

  ! I + K, of which only the lower triangle is filled in
  call require(echelon_settings_create(settings))
  call require(echelon_settings_set_text(settings, c_text('triangle'), c_text('lower')))
  call require(echelon_settings_set_number(settings, c_text('shift'), 1d0))

  call require(echelon_context_create(c_null_ptr, context))
  call require(echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_COLUMN_MAJOR, n, n, &
                                           c_loc(stiffness), n, 0, k))
  call require(echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_COLUMN_MAJOR, n, one, &
                                           c_loc(heat), n, 0, u))
  call require(echelon_run(context, c_text('cholesky'), k, c_null_ptr, settings, cholesky))
  call require(echelon_matrix_create_kept(cholesky, matrix=kept))
  do i = 1, steps
    call require(echelon_run(context, c_text('solve'), kept, u, c_null_ptr, solution))
    call require(echelon_result_copy(solution, c_text('X'), u))
    call echelon_result_destroy(solution)
  end do

  call echelon_matrix_destroy(kept)
  call echelon_result_destroy(cholesky)
  call echelon_matrix_destroy(u)
  call echelon_matrix_destroy(k)
  call echelon_context_destroy(context)
  call echelon_settings_destroy(settings)

  ! A mode of K only shrinks, by a known factor at each step.
  error = sum(abs(heat - mode / (3 - 2 * cos(20 * pi / (n + 1)))**steps))
  print '(a, es8.1)', 'error ', error
  if (.not. error < 1d-11) error stop 1

contains

  subroutine require(status)
    integer(c_int), intent(in) :: status
    if (status == ECHELON_OK) return
    print '(a)', fortran_text(echelon_message())
    error stop 1
  end subroutine
end program
