# Refuses the systems on which echelon would not build, or would compute wrongly.
include(CheckCSourceCompiles)

# require_platform(NAME CONDITION NEED): CONDITION is for the C preprocessor.
function(require_platform name condition need)
  check_c_source_compiles("
    #include <float.h>
    #include <stdint.h>
    #if !(${condition})
    #error
    #endif
    int main(void) { return 0; }" ECHELON_HAS_${name})
  if(NOT ECHELON_HAS_${name})
    unset(ECHELON_HAS_${name} CACHE)
    message(FATAL_ERROR "echelon needs ${need}. docs/installation.md says where it runs.")
  endif()
endfunction()

require_platform(LINUX "defined(__linux__)" "Linux")
require_platform(GLIBC "defined(__GLIBC__)" "the GNU C library")
require_platform(WORD "SIZE_MAX == UINT64_MAX && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__"
                 "a 64-bit, little-endian processor")
# The checks hold norms, and products of them, that a double cannot.
require_platform(LONG_DOUBLE "LDBL_MAX_EXP > DBL_MAX_EXP"
                 "a long double of wider range than double (on POWER, IEEE's and not IBM's)")
