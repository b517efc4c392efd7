# Compiles one backend of the Compute Library, cpu or gpu, into a static library.
# The definitions are those of `scons arch=arm64-v8a` and `arch=armv7a`.
cmake_minimum_required(VERSION 3.28)
project(compute_library LANGUAGES CXX)

set(acl "${WHEELFORGE_SOURCES}/compute-library")
math(EXPR bits "8 * ${CMAKE_SIZEOF_VOID_P}")
execute_process(
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/files.py" "${acl}" "${CMAKE_CURRENT_BINARY_DIR}"
    ${COMPUTE_BACKEND} ${bits}
  OUTPUT_VARIABLE files COMMAND_ERROR_IS_FATAL ANY
)

set(CMAKE_CXX_STANDARD 14)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_options(-w $<$<STREQUAL:${WHEELFORGE_ARCH},armhf>:-mthumb>)
add_compile_definitions(
  ARCH_ARM ENABLE_NEON ARM_COMPUTE_ENABLE_NEON ARM_COMPUTE_CPU_ENABLED ARM_COMPUTE_CPP_SCHEDULER=1 EMBEDDED_KERNELS
  _GLIBCXX_USE_NANOSLEEP ARM_COMPUTE_VERSION_MAJOR=43 ARM_COMPUTE_VERSION_MINOR=0 ARM_COMPUTE_VERSION_PATCH=0
)
foreach(kind FP32 INTEGER QASYMM8 QASYMM8_SIGNED QSYMM16 NCHW NHWC)
  add_compile_definitions(ENABLE_${kind}_KERNELS)
endforeach()
set(folders arm_gemm convolution/common convolution/winograd arm_conv/depthwise arm_conv/pooling arm_conv assembly)
list(TRANSFORM folders PREPEND "${acl}/src/core/NEON/kernels/")
include_directories("${CMAKE_CURRENT_BINARY_DIR}" "${acl}" "${acl}/include" ${folders} "${acl}/src/cpu/kernels/assembly")

# The assembly kernels and their drivers have headers of their own.
set(assembly_pattern "^src/core/NEON/kernels/(arm_gemm|arm_conv|convolution)/")
set(assembly ${files})
list(FILTER assembly INCLUDE REGEX "${assembly_pattern}")
list(FILTER files EXCLUDE REGEX "${assembly_pattern}")
list(TRANSFORM files PREPEND "${acl}/")
list(TRANSFORM assembly PREPEND "${acl}/")
add_library(compute STATIC ${files})
if(assembly)
  add_library(assembly OBJECT ${assembly})
  target_link_libraries(compute PRIVATE assembly)
endif()
install(TARGETS compute)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang") # the benchmark's baseline is GCC
  include("${WHEELFORGE_HELPERS}")
  wheelforge_precompile(${COMPUTE_BACKEND}.h compute)
  if(assembly)
    wheelforge_precompile(assembly.h assembly)
  endif()
endif()
