# Installs the rest of the package, laid out as upstream's build lays it out.

set(python "${ort}/onnxruntime/python")
function(install_python folder destination)
  install(DIRECTORY "${folder}/" DESTINATION onnxruntime/${destination} FILES_MATCHING PATTERN "*.py" ${ARGN})
endfunction()
install_python("${python}/backend" backend)
install_python("${python}/datasets" datasets PATTERN "*.onnx")
install_python("${python}/tools/quantization" quantization)
install_python("${python}/tools/transformers" transformers REGEX "/transformers/(notebooks|models/[^/]+/[^.]+)$" EXCLUDE)
install_python("${ort}/onnxruntime/core/flatbuffers/ort_flatbuffers_py" tools/ort_format_model/ort_flatbuffers_py)
foreach(folder mobile_helpers ort_format_model qdq_helpers)
  install_python("${ort}/tools/python/util/${folder}" tools/${folder} PATTERN test EXCLUDE)
endforeach()
file(GLOB lists "${ort}/tools/ci_build/github/*/*_supported*_ops.md")
install(FILES ${lists} DESTINATION onnxruntime/tools/mobile_helpers)

file(GLOB tools "${python}/tools/*.py")
list(FILTER tools EXCLUDE REGEX "/__init__[.]py$")
file(READ "${python}/tools/__init__.py" start)
file(READ "${ort}/tools/python/util/__init__append.py" end)
file(WRITE "${CMAKE_BINARY_DIR}/__init__.py" "${start}${end}")
install(FILES ${tools} ${module_scripts} "${CMAKE_BINARY_DIR}/__init__.py" DESTINATION onnxruntime/tools)

file(STRINGS "${ort}/onnxruntime/__init__.py" imports_training REGEX "capi[.]training")
if(imports_training) # as older releases do
  install_python("${python}/training" capi/training)
endif()

file(GLOB capi "${python}/*.py")
file(WRITE "${CMAKE_BINARY_DIR}/build_and_package_info.py"
  "package_name = '${SKBUILD_PROJECT_NAME}'\n__version__ = '${WHEELFORGE_VERSION}'\n"
)
install(
  FILES ${capi} "${core}/private/build/onnxruntime/capi/_pybind_state.py" "${CMAKE_BINARY_DIR}/build_and_package_info.py"
  DESTINATION onnxruntime/capi
)
install(PROGRAMS "${core}/lib/libonnxruntime_providers_shared.so" DESTINATION onnxruntime/capi)
install(
  FILES "${ort}/onnxruntime/__init__.py" "${ort}/LICENSE" "${ort}/ThirdPartyNotices.txt" "${ort}/docs/Privacy.md"
  DESTINATION onnxruntime
)
