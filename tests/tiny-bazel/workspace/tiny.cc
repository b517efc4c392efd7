#include <cmath>
#include <string>

#include "one.h"

const char* tiny_source = __FILE__;

// Linked the usual way, std::exp would need glibc 2.29, and std::string a shared libstdc++.
std::string tiny_name(int length) { return std::string(length, 't'); }

extern "C" double tiny_apply(double weight, double value) { return ONE * std::exp(weight * value); }
