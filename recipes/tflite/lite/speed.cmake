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
  target_compile_options(abseil PRIVATE -O1)
  target_include_directories(abseil PUBLIC "${WHEELFORGE_SOURCES}/abseil")
  target_link_libraries(tensorflow-lite PUBLIC abseil)
endif()

# --- Parse the headers that most kernels share once, and compile the kernels in batches.

function(set_on_sources property)
  list(TRANSFORM ARGN PREPEND "${lite}/" OUTPUT_VARIABLE files)
  set_source_files_properties(${files} TARGET_DIRECTORY tensorflow-lite PROPERTIES ${property} ON)
endfunction()

wheelforge_precompile(common_headers.h tensorflow-lite)
set(alone
  # It shares an include guard with a header, so it would compile to nothing.
  kernels/internal/portable_tensor_utils.cc
  # It must rename Eigen's namespace before it includes Eigen.
  kernels/eigen_support.cc
)
if(NOT TFLITE_ENABLE_RUY)
  list(APPEND alone kernels/conv.cc) # likewise
endif()
set_on_sources(SKIP_PRECOMPILE_HEADERS ${alone})

set_target_properties(tensorflow-lite PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
set_on_sources(SKIP_UNITY_BUILD_INCLUSION
  ${alone}
  # Their private names or include guards clash with those of other files.
  core/model_builder.cc simple_planner.cc kernels/ceil.cc kernels/exp.cc kernels/skip_gram.cc
  kernels/hashtable_import.cc kernels/hashtable_lookup.cc kernels/hashtable_size.cc kernels/internal/spectrogram.cc
  # A static link must be able to take or replace these by themselves.
  simple_memory_arena_debug_dump.cc create_op_resolver_with_builtin_ops.cc
  # Variants replace these.
  core/interpreter_builder.cc core/kernels/register.cc kernels/register_ref.cc
)

# --- Compile XNNPACK's microkernels in batches.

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
    if(NOT kernels)
      continue()
    endif()
    list(GET kernels 0 first)
    if(NOT first IN_LIST sources)
      continue()
    endif()
    list(REMOVE_ITEM sources ${kernels})
    get_source_file_property(flags "${xnnpack}/${first}" TARGET_DIRECTORY ${microkernels} COMPILE_FLAGS)
    list(TRANSFORM kernels REPLACE "(.+)" "#include \"${xnnpack}/\\1\"\n")
    list(LENGTH kernels count)
    math(EXPR last "${count} - 1")
    foreach(start RANGE 0 ${last} 64)
      list(SUBLIST kernels ${start} 64 includes)
      set(batch "${CMAKE_CURRENT_BINARY_DIR}/microkernels/${name}_${start}.c")
      file(WRITE "${batch}" ${includes})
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
