! echelon.h for Fortran 2018, under the same names. A handle is a type(c_ptr); c_text and fortran_text convert
! texts, and one that C may give as NULL is optional. Compile this file with the program that uses it.
module echelon
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: ECHELON_OK = 0, ECHELON_USAGE = 2, ECHELON_INPUT = 3, ECHELON_NO_RESULT = 4, &
    ECHELON_RESOURCE = 5, ECHELON_CHECK_FAILED = 6, ECHELON_INTERRUPTED = 75
  integer(c_int), parameter :: ECHELON_FLOAT32 = 1, ECHELON_FLOAT64 = 2, ECHELON_COMPLEX64 = 3, &
    ECHELON_COMPLEX128 = 4, ECHELON_INT64 = 5, ECHELON_FLOAT64_PAIR = 6
  integer(c_int), parameter :: ECHELON_ROW_MAJOR = 101, ECHELON_COLUMN_MAJOR = 102, ECHELON_EVERY_RANK = -1

  interface
    type(c_ptr) function echelon_version() bind(c)
      import
    end function
    type(c_ptr) function echelon_message() bind(c)
      import
    end function
    integer(c_int) function echelon_failure_get_number(name, value) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), intent(out) :: value
    end function
    integer(c_int) function echelon_failure_get_text(name, text) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: text
    end function
    type(c_ptr) function echelon_describe(operation) bind(c)
      import
      character(kind=c_char), intent(in), optional :: operation(*)
    end function

    integer(c_int) function echelon_settings_create(settings) bind(c)
      import
      type(c_ptr), intent(out) :: settings
    end function
    integer(c_int) function echelon_settings_set_text(settings, name, value) bind(c)
      import
      type(c_ptr), value :: settings
      character(kind=c_char), intent(in) :: name(*)
      character(kind=c_char), intent(in), optional :: value(*)
    end function
    integer(c_int) function echelon_settings_set_number(settings, name, value) bind(c)
      import
      type(c_ptr), value :: settings
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
    end function
    integer(c_int) function echelon_settings_set_complex(settings, name, real, imaginary) bind(c)
      import
      type(c_ptr), value :: settings
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: real, imaginary
    end function
    integer(c_int) function echelon_settings_set_numbers(settings, name, values, count) bind(c)
      import
      type(c_ptr), value :: settings
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), intent(in) :: values(*)
      integer(c_int64_t), value :: count
    end function
    integer(c_int) function echelon_settings_set_matrix(settings, name, value) bind(c)
      import
      type(c_ptr), value :: settings, value
      character(kind=c_char), intent(in) :: name(*)
    end function
    subroutine echelon_settings_destroy(settings) bind(c)
      import
      type(c_ptr), intent(inout) :: settings
    end subroutine

    integer(c_int) function echelon_find_devices(settings, capacity, identities, count, are_cards) bind(c)
      import
      type(c_ptr), value :: settings
      integer(c_int), value :: capacity
      integer(c_int64_t), intent(out) :: identities(*)
      integer(c_int), intent(out) :: count, are_cards
    end function
    integer(c_int) function echelon_context_create(settings, context) bind(c)
      import
      type(c_ptr), value :: settings
      type(c_ptr), intent(out) :: context
    end function
    integer(c_int) function echelon_context_create_mpi_f(comm, settings, context) bind(c)
      import
      integer(c_int), value :: comm
      type(c_ptr), value :: settings
      type(c_ptr), intent(out) :: context
    end function
    subroutine echelon_context_interrupt(context) bind(c)
      import
      type(c_ptr), value :: context
    end subroutine
    integer(c_int) function echelon_context_set_progress(context, listener, data) bind(c)
      import
      type(c_ptr), value :: context, data
      type(c_funptr), value :: listener
    end function
    subroutine echelon_context_destroy(context) bind(c)
      import
      type(c_ptr), intent(inout) :: context
    end subroutine

    integer(c_int) function echelon_matrix_create_whole(context, type, order, rows, columns, values, leading, &
        root, matrix) bind(c)
      import
      type(c_ptr), value :: context, values
      integer(c_int), value :: type, order, root
      integer(c_int64_t), value :: rows, columns, leading
      type(c_ptr), intent(out) :: matrix
    end function
    integer(c_int) function echelon_matrix_create_rows(context, type, order, rows, columns, values, leading, &
        first_row, row_count, matrix) bind(c)
      import
      type(c_ptr), value :: context, values
      integer(c_int), value :: type, order
      integer(c_int64_t), value :: rows, columns, leading, first_row, row_count
      type(c_ptr), intent(out) :: matrix
    end function
    integer(c_int) function echelon_matrix_create_block_cyclic(context, type, order, descriptor, grid, values, &
        matrix) bind(c)
      import
      type(c_ptr), value :: context, values
      integer(c_int), value :: type, order
      integer(c_int), intent(in) :: descriptor(9), grid(4)
      type(c_ptr), intent(out) :: matrix
    end function
    integer(c_int) function echelon_matrix_create_named(context, name, matrix) bind(c)
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: matrix
    end function
    integer(c_int) function echelon_matrix_create_kept(result, dataset, matrix) bind(c)
      import
      type(c_ptr), value :: result
      character(kind=c_char), intent(in), optional :: dataset(*)
      type(c_ptr), intent(out) :: matrix
    end function
    integer(c_int) function echelon_matrix_set_labels(matrix, rows, columns) bind(c)
      import
      type(c_ptr), value :: matrix
      character(kind=c_char), intent(in), optional :: rows(*), columns(*)
    end function
    subroutine echelon_matrix_destroy(matrix) bind(c)
      import
      type(c_ptr), intent(inout) :: matrix
    end subroutine

    integer(c_int) function echelon_run(context, operation, first, second, settings, result) bind(c)
      import
      type(c_ptr), value :: context, first, second, settings
      character(kind=c_char), intent(in) :: operation(*)
      type(c_ptr), intent(out) :: result
    end function
    integer(c_int) function echelon_result_copy(result, dataset, to) bind(c)
      import
      type(c_ptr), value :: result, to
      character(kind=c_char), intent(in), optional :: dataset(*)
    end function
    integer(c_int) function echelon_result_restore(context, operation, names, datasets, settings, result) bind(c)
      import
      type(c_ptr), value :: context, settings
      character(kind=c_char), intent(in) :: operation(*), names(*)
      type(c_ptr), intent(in) :: datasets(*)
      type(c_ptr), intent(out) :: result
    end function
    integer(c_int) function echelon_result_save(result, path, settings) bind(c)
      import
      type(c_ptr), value :: result, settings
      character(kind=c_char), intent(in) :: path(*)
    end function
    integer(c_int) function echelon_result_get_shape(result, dataset, type, rows, columns) bind(c)
      import
      type(c_ptr), value :: result
      character(kind=c_char), intent(in), optional :: dataset(*)
      integer(c_int), intent(out) :: type
      integer(c_int64_t), intent(out) :: rows, columns
    end function
    integer(c_int) function echelon_result_get_labels(result, dataset, rows, columns) bind(c)
      import
      type(c_ptr), value :: result
      character(kind=c_char), intent(in), optional :: dataset(*)
      type(c_ptr), intent(out) :: rows, columns
    end function
    integer(c_int) function echelon_result_get_number(result, name, value) bind(c)
      import
      type(c_ptr), value :: result
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), intent(out) :: value
    end function
    integer(c_int) function echelon_result_get_text(result, name, text) bind(c)
      import
      type(c_ptr), value :: result
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: text
    end function
    subroutine echelon_result_destroy(result) bind(c)
      import
      type(c_ptr), intent(inout) :: result
    end subroutine
  end interface

contains

  function c_text(text)
    character(*), intent(in) :: text
    character(len=len_trim(text) + 1, kind=c_char) :: c_text
    c_text = trim(text) // c_null_char
  end function

  function fortran_text(pointer) result(text)
    type(c_ptr), intent(in) :: pointer
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    interface
      integer(c_size_t) function strlen(string) bind(c)
        import
        type(c_ptr), value :: string
      end function
    end interface
    call c_f_pointer(pointer, letters, [strlen(pointer)])
    allocate (character(size(letters)) :: text)
    if (size(letters) > 0) text = transfer(letters, text)
  end function
end module
