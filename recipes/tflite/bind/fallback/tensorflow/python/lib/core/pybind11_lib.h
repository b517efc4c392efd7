// For a tree without tensorflow/python: the one function that the wrapper takes from this header.
#pragma once

#include "pybind11/pybind11.h"

namespace py = pybind11;

namespace tensorflow {

inline py::object PyoOrThrow(PyObject* result) {
  if (result == nullptr || PyErr_Occurred()) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

}  // namespace tensorflow
