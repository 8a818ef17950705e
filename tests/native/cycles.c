/* Opens, uses and closes the sample library a thousand times. Every tenth use fails first. */
#include <stdio.h>

#include "smooth.h"

int main(void) {
    for (int cycle = 0; cycle < 1000; ++cycle) {
        const float signal[2] = {(float)cycle, (float)cycle + 4};
        float out[2] = {0, 0};
        smoother* state = NULL;
        if (smooth_init(2, &state) || (cycle % 10 == 0 && !smooth_compute(state, signal, -1, out)) ||
            smooth_compute(state, signal, 1, out) || out[1] < (float)cycle + 1.9F ||
            out[1] > (float)cycle + 2.1F) {
            fprintf(stderr, "Cycle %d went wrong. %s\n", cycle, smooth_error());
            return 1;
        }
        smooth_close(state);
    }
    return 0;
}
