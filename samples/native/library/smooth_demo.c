/* Smooths a spike with the library. Usage: smooth_demo [RADIUS] */
#include <stdio.h>
#include <stdlib.h>

#include "smooth.h"

int main(int argc, char** argv) {
    enum { LENGTH = 7 };
    const float signal[LENGTH] = {0, 0, 0, 6, 0, 0, 2};
    float out[LENGTH];
    smoother* state = NULL;
    const int failed =
        smooth_init(LENGTH, &state) || smooth_compute(state, signal, argc > 1 ? atoi(argv[1]) : 1, out);
    if (failed) fprintf(stderr, "%s\n", smooth_error());
    for (int i = 0; !failed && i < LENGTH; ++i) printf(i + 1 < LENGTH ? "%.2f " : "%.2f\n", out[i]);
    smooth_close(state);
    return failed;
}
