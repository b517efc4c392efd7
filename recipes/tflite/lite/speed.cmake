# Makes upstream's targets compile faster. Optimisation levels and instruction sets stay upstream's.

# --- Compile only what gets linked.

# Of gemmlowp only the headers are used, and of FlatBuffers the headers and one file.
set_property(TARGET gemmlowp PROPERTY INTERFACE_LINK_LIBRARIES "")
set_property(TARGET flatbuffers PROPERTY SOURCES "${WHEELFORGE_SOURCES}/flatbuffers/src/util.cpp")

# Of abseil, from 2.15, a few messages use StrCat and StrFormat.
if(EXISTS "${WHEELFORGE_SOURCES}/abseil")
  set(files
    base/throw_delegate base/internal/throw_delegate base/internal/raw_logging numeric/int128
    strings/ascii strings/charconv strings/internal/charconv_bigint strings/internal/charconv_parse
    strings/internal/memutil strings/internal/utf8 strings/match strings/numbers strings/str_cat
  )
  foreach(name arg bind extension float_conversion output parser)
    list(APPEND files strings/internal/str_format/${name})
  endforeach()
  list(TRANSFORM files REPLACE "(.+)" "${WHEELFORGE_SOURCES}/abseil/absl/\\1.cc")
  file(GLOB files ${files}) # those that this abseil has
  add_library(abseil STATIC ${files})
  set_target_properties(abseil PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_property(SOURCE "${WHEELFORGE_SOURCES}/abseil/absl/strings/numbers.cc" PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_options(abseil PRIVATE -O1)
  target_include_directories(abseil PUBLIC "${WHEELFORGE_SOURCES}/abseil")
  target_link_libraries(tensorflow-lite PUBLIC abseil)
endif()

# --- Parse the headers that most kernels share once, and compile the kernels in batches.

wheelforge_precompile(common_headers.h tensorflow-lite)
set(without_header
  # It shares an include guard with a header, so it would compile to nothing.
  kernels/internal/portable_tensor_utils
  # It must rename Eigen's namespace before it includes Eigen.
  kernels/eigen_support
)
if(NOT TFLITE_ENABLE_RUY)
  list(APPEND without_header kernels/conv) # likewise
endif()
list(TRANSFORM without_header REPLACE "(.+)" "${lite}/\\1.cc" OUTPUT_VARIABLE files)
set_source_files_properties(${files} TARGET_DIRECTORY tensorflow-lite PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

set(alone
  ${without_header}
  # Their private names or include guards clash with those of other files.
  core/model_builder simple_planner kernels/ceil kernels/exp kernels/skip_gram kernels/hashtable_import
  kernels/hashtable_lookup kernels/hashtable_size kernels/internal/spectrogram kernels/stablehlo_gather
  kernels/stablehlo_scatter kernels/tensor_slice_util
  # A static link must be able to take or replace these by themselves.
  simple_memory_arena_debug_dump create_op_resolver_with_builtin_ops
  # Variants replace these.
  core/interpreter_builder core/kernels/register kernels/register_ref
)
list(JOIN alone | alone)
wheelforge_batch(tensorflow-lite 20 "${alone}")

# --- Compile XNNPACK's microkernels in batches.

# Several files have a helper of one of these names, so each file gets a name of its own for it.
function(write_batch batch folder)
  set(text "")
  foreach(file IN LISTS ARGN)
    string(MAKE_C_IDENTIFIER ${file} own)
    foreach(name
      load_tail_reduce_add_f32 load_tail_reduce_add_squared_f32 load_tail_reduce_minmax_f32 safe_load_u64 xnn_packed2planar
    )
      string(APPEND text "#undef ${name}\n#define ${name} ${name}_${own}\n")
    endforeach()
    string(APPEND text "#include \"${folder}/${file}\"\n")
  endforeach()
  file(WRITE "${batch}" "${text}")
endfunction()

# Each is a few lines after a huge header of intrinsics. CMake's unity builds skip files that have
# flags of their own, so the batches are made here, one set for each of upstream's instruction sets.
function(batch_microkernels microkernels)
  get_target_property(xnnpack ${microkernels} SOURCE_DIR)
  get_target_property(sources ${microkernels} SOURCES)
  get_directory_property(lists DIRECTORY "${xnnpack}" VARIABLES)
  list(FILTER lists INCLUDE REGEX "^PROD_.+_MICROKERNEL_SRCS$")
  list(FILTER lists EXCLUDE REGEX "_ASM_")
  foreach(name IN LISTS lists)
    get_directory_property(kernels DIRECTORY "${xnnpack}" DEFINITION ${name})
    list(FILTER kernels EXCLUDE REGEX "/qp8-.*mstep4") # its header declares it otherwise
    if(NOT kernels)
      continue()
    endif()
    list(GET kernels 0 first)
    if(NOT first IN_LIST sources)
      continue()
    endif()
    list(REMOVE_ITEM sources ${kernels})
    get_source_file_property(flags "${xnnpack}/${first}" TARGET_DIRECTORY ${microkernels} COMPILE_FLAGS)
    list(LENGTH kernels count)
    math(EXPR last "${count} - 1")
    foreach(start RANGE 0 ${last} 64)
      list(SUBLIST kernels ${start} 64 files)
      set(batch "${CMAKE_CURRENT_BINARY_DIR}/microkernels/${name}_${start}.c")
      write_batch("${batch}" "${xnnpack}" ${files})
      set_source_files_properties("${batch}" TARGET_DIRECTORY ${microkernels} PROPERTIES COMPILE_FLAGS "${flags}")
      list(APPEND sources "${batch}")
    endforeach()
  endforeach()
  set_property(TARGET ${microkernels} PROPERTY SOURCES ${sources})
endfunction()
foreach(target microkernels-prod xnnpack-microkernels-prod) # its name until 2025, and since
  if(TARGET ${target})
    batch_microkernels(${target})
  endif()
endforeach()
