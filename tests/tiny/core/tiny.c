#include <math.h>

const char* tiny_source = __FILE__;

double tiny_apply(double weight, double value) { return exp(weight * value); }
