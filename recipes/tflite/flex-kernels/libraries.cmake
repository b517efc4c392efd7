# The libraries that only some kernels use. Each is compiled if a chosen file includes its header.

set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
foreach(folder gemmlowp giflib highwayhash icu/source/common libjpeg-turbo libpng)
  target_include_directories(tensorflowlite_flex PRIVATE "${WHEELFORGE_SOURCES}/${folder}")
endforeach()
target_include_directories(tensorflowlite_flex PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/jpeg" "${CMAKE_CURRENT_BINARY_DIR}/png")

# Gives a folder the name by which Bazel would have it included.
set(links "${CMAKE_CURRENT_BINARY_DIR}/links")
target_include_directories(tensorflowlite_flex PRIVATE "${links}")
function(link_as name folder)
  cmake_path(GET name PARENT_PATH parent)
  file(MAKE_DIRECTORY "${links}/${parent}")
  file(CREATE_LINK "${folder}" "${links}/${name}" SYMBOLIC)
endfunction()

function(add_from_files name)
  list(TRANSFORM ARGN PREPEND "${WHEELFORGE_SOURCES}/${name}/")
  file(GLOB files ${ARGN})
  add_library(${name} STATIC ${files})
  target_link_libraries(tensorflowlite_flex PRIVATE ${name})
endfunction()

if("gif_lib.h" IN_LIST included)
  add_from_files(giflib dgif_lib.c gif_err.c gifalloc.c openbsd-reallocarray.c)
endif()

if("png.h" IN_LIST included)
  configure_file("${WHEELFORGE_SOURCES}/libpng/scripts/pnglibconf.h.prebuilt" png/pnglibconf.h COPYONLY)
  add_from_files(libpng png.c png[!t]*.c pngtrans.c arm/*.c)
  target_include_directories(libpng PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/png" "${WHEELFORGE_SOURCES}/zlib")
endif()

if("jpeglib.h" IN_LIST included)
  foreach(option ENABLE_SHARED WITH_TURBOJPEG)
    set(${option} OFF CACHE BOOL "")
  endforeach()
  set(BUILD 0 CACHE STRING "") # else the date
  add_subdirectory("${WHEELFORGE_SOURCES}/libjpeg-turbo" jpeg EXCLUDE_FROM_ALL)
  target_link_libraries(tensorflowlite_flex PRIVATE jpeg-static)
endif()

if("third_party/libwebp/src/webp/decode.h" IN_LIST included)
  link_as(third_party/libwebp "${WHEELFORGE_SOURCES}/libwebp")
  add_from_files(libwebp src/dec/*.c src/demux/*.c src/dsp/[adfruy]*.c src/dsp/cpu.c src/dsp/lossless.c
    src/dsp/lossless_[ns]*.c src/utils/*.c
  )
  target_include_directories(libwebp PRIVATE "${WHEELFORGE_SOURCES}/libwebp")
endif()

if("ducc/google/fft.h" IN_LIST included)
  set(wrapper "${WHEELFORGE_SOURCES}/ducc-wrapper")
  link_as(ducc/google "${wrapper}")
  link_as(ducc/src "${WHEELFORGE_SOURCES}/ducc/src")
  add_from_files(ducc src/ducc0/infra/threading.cc)
  target_sources(ducc PRIVATE "${wrapper}/fft.cc" "${wrapper}/threading.cc")
  target_include_directories(ducc PRIVATE "${links}" "${links}/ducc" "${links}/ducc/src" "${wrapper}" ${tensorflow_includes})
  target_compile_definitions(ducc PRIVATE DUCC0_CUSTOM_LOWLEVEL_THREADING=1)
  target_compile_options(ducc PRIVATE -O2 -ffp-contract=fast)
endif()

if("highwayhash/sip_hash.h" IN_LIST included)
  add_from_files(highwayhash highwayhash/sip_hash.cc)
  target_include_directories(highwayhash PRIVATE "${WHEELFORGE_SOURCES}/highwayhash")
endif()

if("unicode/unistr.h" IN_LIST included)
  # The third of it that conversion and case mapping link.
  set(files
    appendable byte* char* cmemory cstring edits localebuilder locid loclikely* lsr propname putil resource *chriter
    stringpiece uarrsort ucase ucln_cmn ucmndata ucnv* udata* uenum uhash uinvchar uloc* uma* umutex unistr* uobject
    uresbund uresdata uscript_props ustr* utf_impl util uvector
  )
  list(TRANSFORM files REPLACE "(.+)" "source/common/\\1.cpp")
  add_from_files(icu ${files})
  target_compile_definitions(icu PRIVATE U_COMMON_IMPLEMENTATION U_STATIC_IMPLEMENTATION UCONFIG_NO_FILE_IO=1)
  target_include_directories(icu PRIVATE "${WHEELFORGE_SOURCES}/icu/source/common")
  target_compile_options(icu PRIVATE -Os)
  set(data "")
  if("unicode/ucnv.h" IN_LIST included)
    set(data .cnv /cnvalias.icu) # character encodings; the tables of letter case are in the code
  endif()
  execute_process(
    COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/icu_data.py" "${WHEELFORGE_SOURCES}/icu/source/data/in" ${data}
    WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
    COMMAND_ERROR_IS_FATAL ANY
  )
  target_sources(icu PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/icu_data.c")
endif()
