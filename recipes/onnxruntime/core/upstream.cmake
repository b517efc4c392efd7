# Adds upstream's project, with the options of its own CPU wheels.

if(onnxruntime_USE_TIDL AND NOT EXISTS "${ort}/onnxruntime/core/providers/tidl/tidl_execution_provider.cc")
  message(FATAL_ERROR "This source has no TIDL provider. Give --source a checkout of TI's fork, or leave it out.")
endif()

set(onnxruntime_BUILD_SHARED_LIB ON CACHE BOOL "")
set(onnxruntime_ENABLE_PYTHON ON CACHE BOOL "")
set(onnxruntime_BUILD_UNIT_TESTS OFF CACHE BOOL "")
# Upstream learns the target from a bare `cc -dumpmachine`, to which clang would answer with the host.
set(ENV{CCC_OVERRIDE_OPTIONS} "#^--target=${CMAKE_C_COMPILER_TARGET}")
wheelforge_quote_commands()
add_subdirectory("${ort}/cmake" upstream EXCLUDE_FROM_ALL)

# The build information would hold the flags, and so paths of this machine.
set(config "${CMAKE_BINARY_DIR}/upstream/onnxruntime_config.h")
file(READ "${config}" text)
string(REGEX REPLACE ", cmake cxx flags: [^\n]*" "\"" text "${text}")
file(WRITE "${config}" "${text}")

file(STRINGS "${WHEELFORGE_SOURCES}/eigen/Eigen/src/plugins/ArrayCwiseBinaryOps.h" has_nan_rules REGEX NaNPropagation)
if(NOT has_nan_rules)
  target_include_directories(onnxruntime_providers PRIVATE "${CMAKE_CURRENT_LIST_DIR}")
  target_compile_definitions(onnxruntime_providers PRIVATE EIGEN_ARRAYBASE_PLUGIN="eigen_min_max.h")
endif()

# TI's provider names headers by the folders that FetchContent would have downloaded them to.
if(TARGET onnxruntime_providers_tidl)
  target_include_directories(onnxruntime_providers_tidl PRIVATE "$<TARGET_PROPERTY:onnxruntime_session,INCLUDE_DIRECTORIES>")
endif()
