#include <Python.h>
#include <numpy/numpyconfig.h>

_Static_assert(NPY_SIZEOF_LONG == sizeof(long) && NPY_SIZEOF_LONGDOUBLE == sizeof(long double),
               "these are another machine's NumPy headers");

double tiny_apply(double weight, double value);

static PyObject* apply(PyObject* self, PyObject* none) { return PyFloat_FromDouble(tiny_apply(WEIGHT, 1)); }

static PyMethodDef methods[] = {{"apply", apply, METH_NOARGS}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "linked", NULL, -1, methods};

PyMODINIT_FUNC PyInit_linked(void) { return PyModule_Create(&module); }
