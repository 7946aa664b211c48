#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  int lines = argc > 1 ? atoi(argv[1]) : 0;
  for (int line = 1; line <= lines; line++) printf("line %d\n", line);
  return 0;
}
