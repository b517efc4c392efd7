#include <Python.h>

double tiny_apply(double weight, double value);

static PyObject* apply(PyObject* self, PyObject* arguments) {
  double weight, value;
  if (!PyArg_ParseTuple(arguments, "dd", &weight, &value)) return NULL;
  return PyFloat_FromDouble(tiny_apply(weight, value));
}

static PyMethodDef methods[] = {{"apply", apply, METH_VARARGS}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "tiny", NULL, -1, methods};

PyMODINIT_FUNC PyInit_tiny(void) { return PyModule_Create(&module); }
