! Does what predicting.c does, from a kept factor.

include 'echelon.f90'

program predicting
  use echelon
  implicit none
  integer, parameter :: n = 6, t = 2
  real(c_double), target :: times(n), y(n), k(n, n), c(n, t), pair(2)
  real(c_double), target :: wanted(t) = [2.5d0, 8d0], variances(t) = [1d0, 3d0]
  real(c_double) :: likelihood
  type(c_ptr) :: context, settings, cholesky, factor, observed, fit, to
  integer :: i

  times = [(i, i = 1, n)]
  y = 100 + times**2
  do i = 1, n
    k(i, :) = exp(-abs(times(i) - times))
    c(i, :) = exp(-abs(times(i) - wanted))
  end do
  call require(echelon_context_create(c_null_ptr, context))
  call require(echelon_run(context, c_text('cholesky'), matrix_of(c_loc(k), n, n), c_null_ptr, c_null_ptr, cholesky))
  call require(echelon_matrix_create_kept(cholesky, matrix=factor))
  observed = matrix_of(c_loc(y), n, 1)
  to = matrix_of(c_loc(pair), 2, 1)
  call require(echelon_settings_create(settings))
  call require(echelon_settings_set_matrix(settings, c_text('at'), matrix_of(c_loc(c), n, t)))
  call require(echelon_settings_set_matrix(settings, c_text('trend'), matrix_of(c_loc(times), n, 1)))
  call require(echelon_settings_set_matrix(settings, c_text('trend_at'), matrix_of(c_loc(wanted), t, 1)))
  call require(echelon_settings_set_matrix(settings, c_text('variance'), matrix_of(c_loc(variances), t, 1)))

  call require(echelon_run(context, c_text('predict'), factor, observed, settings, fit))
  call print_pair('mean')
  call print_pair('variance')
  call print_pair('coefficients')
  call echelon_result_destroy(fit)

  call require(echelon_settings_set_number(settings, c_text('variance'), 2d0))
  call require(echelon_run(context, c_text('predict'), factor, observed, settings, fit))
  call print_pair('variance')
  call require(echelon_result_get_number(fit, c_text('restricted_log_likelihood'), likelihood))
  print *, likelihood
  call echelon_context_destroy(context)

contains

  subroutine require(status)
    integer(c_int), intent(in) :: status
    if (status == ECHELON_OK) return
    print '(a)', fortran_text(echelon_message())
    error stop 1
  end subroutine

  function matrix_of(values, rows, columns) result(matrix)
    type(c_ptr), intent(in) :: values
    integer, intent(in) :: rows, columns
    type(c_ptr) :: matrix
    call require(echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_COLUMN_MAJOR, int(rows, c_int64_t), &
                                             int(columns, c_int64_t), values, int(rows, c_int64_t), 0, matrix))
  end function

  subroutine print_pair(dataset)
    character(*), intent(in) :: dataset
    call require(echelon_result_copy(fit, c_text(dataset), to))
    print *, pair
  end subroutine
end program
