/* A moving average on an OpenCL device. Each function that can fail returns 0, or leaves a message for
 * smooth_error. */
#ifndef SMOOTH_H
#define SMOOTH_H

#include <stddef.h>

typedef struct smoother smoother;

/* Opens the device, loads the kernel and allocates room for signals of this length. */
int smooth_init(size_t length, smoother** result);

/* Sets each point of `out` to the mean of the signal's points within `radius` of it. */
int smooth_compute(smoother* state, const float* signal, int radius, float* out);

void smooth_close(smoother* state);

const char* smooth_error(void);

#endif
