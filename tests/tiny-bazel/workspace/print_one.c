#include <stdio.h>

int main(void) { return puts("1") < 0; }
