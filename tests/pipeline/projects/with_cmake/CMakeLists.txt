cmake_minimum_required(VERSION 3.18...4.1)
project(linked C)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_library(core tiny_static REQUIRED)

include(CheckCSourceRuns)
check_c_source_runs("int main(void) { return sizeof(long) != 4; }" ran_on_the_target)
if(NOT ran_on_the_target)
  message(FATAL_ERROR "try_run did not run on a 32-bit target")
endif()

python_add_library(linked MODULE linked.c WITH_SOABI)
target_compile_definitions(linked PRIVATE WEIGHT=${WEIGHT})
target_link_libraries(linked PRIVATE Python::NumPy "${core}")
# As a stub generator does.
add_custom_command(TARGET linked POST_BUILD VERBATIM
  COMMAND "${Python_EXECUTABLE}" -c "import linked; open('linked.pyi', 'w').write(dir(linked)[-1])"
)
install(TARGETS linked DESTINATION .)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/linked.pyi" DESTINATION .)
