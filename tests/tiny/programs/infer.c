#include <stdio.h>

double tiny_apply(double weight, double value);

int main(int argc, char** argv) {
  double weight, value;
  FILE *inputs = fopen(argv[2], "rb"), *outputs = fopen(argv[3], "wb");
  if (fscanf(fopen(argv[1], "r"), "%lf", &weight) != 1) return 1;
  while (fread(&value, sizeof value, 1, inputs)) {
    value = tiny_apply(weight, value);
    fwrite(&value, sizeof value, 1, outputs);
  }
  return 0;
}
