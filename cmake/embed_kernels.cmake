# Writes the table that device/sources.h declares. Each folder of KERNELS is one program:
# tiling.h, prelude.cl, the headers that it borrows, then the folder's *.h and *.cl files in alphabetical order.
set(integer_borrows dense/dense.h dense/tensor.h dense/tiles.h)
set(householder_borrows dense/cpu.h dense/dense.h dense/tensor.h dense/tensor_sums.h support/entries.h)
set(hermitian_borrows dense/cpu.h dense/dense.h dense/tensor.h householder/letters.h householder/reflector.h
    support/entries.h)
file(GLOB entries LIST_DIRECTORIES true RELATIVE ${KERNELS} ${KERNELS}/*)
set(arrays "")
set(table "")
foreach(program ${entries})
  if(NOT IS_DIRECTORY ${KERNELS}/${program})
    continue()
  endif()
  file(GLOB headers RELATIVE ${KERNELS} ${KERNELS}/${program}/*.h)
  file(GLOB bodies RELATIVE ${KERNELS} ${KERNELS}/${program}/*.cl)
  set(hex "")
  foreach(name tiling.h prelude.cl ${${program}_borrows} ${headers} ${bodies})
    string(HEX "#line 1 \"${name}\"\n" marker)
    file(READ ${KERNELS}/${name} content HEX)
    string(APPEND hex ${marker} ${content})
  endforeach()
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const char ${program}_text[] = {${bytes}0};\n")
  string(APPEND table "{\"${program}\", ${program}_text},\n")
endforeach()
string(SHA256 digest "${arrays}")
file(WRITE ${OUTPUT}
     "#include \"device/sources.h\"\n${arrays}const ProgramSource program_sources[] = {\n${table}{0, 0}};\n"
     "const char program_sources_digest[] = \"${digest}\";\n")
