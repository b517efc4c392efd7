#include <Python.h>

#include <stdexcept>

static_assert(SIZEOF_LONG == sizeof(long), "these are another machine's Python headers");

static PyObject* says(PyObject*, PyObject*) {
  try {
    throw std::runtime_error(SEEN);
  } catch (const std::exception& error) {
    return PyUnicode_FromString(error.what());
  }
}

static PyMethodDef methods[] = {{"says", says, METH_NOARGS}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "seen", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_seen() { return PyModule_Create(&module); }
