// The wrapper's small files as one, so that the headers they share are parsed once.
// numpy.cc comes first: it defines the table of NumPy functions that the others use.
#include "tensorflow/lite/python/interpreter_wrapper/numpy.cc"

#include "tensorflow/lite/python/interpreter_wrapper/interpreter_wrapper.cc"
#include "tensorflow/lite/python/interpreter_wrapper/python_error_reporter.cc"
#include "tensorflow/lite/python/interpreter_wrapper/python_utils.cc"
