#include "smooth.h"

#include <clary/clary.h>
#include <stdlib.h>

#include "average.h"

struct smoother {
    int64_t length;
    clary_device* device;
    clary_kernel* kernel;
    clary_buffer* signal;
    clary_buffer* out;
};

int smooth_init(size_t length, smoother** result) {
    smoother* state = calloc(1, sizeof *state);
    if (state == NULL) abort();
    state->length = (int64_t)length;

    clary_program* program = NULL;
    const int failed = clary_device_open(NULL, &state->device) ||
                       clary_program_load_memory(state->device, average_bin, average_bin_len, &program) ||
                       clary_kernel_create(program, "average", &state->kernel) ||
                       clary_buffer_allocate(state->device, length * sizeof(float), &state->signal) ||
                       clary_buffer_allocate(state->device, length * sizeof(float), &state->out) ||
                       clary_kernel_set_buffer(state->kernel, 0, state->out) ||
                       clary_kernel_set_buffer(state->kernel, 1, state->signal);
    clary_program_free(program); /* The kernel keeps what it needs. */
    if (failed) smooth_close(state);
    *result = failed ? NULL : state;
    return failed;
}

int smooth_compute(smoother* state, const float* signal, int radius, float* out) {
    const size_t size = (size_t)state->length * sizeof(float);
    return clary_buffer_write(state->signal, 0, size, signal) ||
           clary_kernel_set_int(state->kernel, 2, radius) ||
           clary_kernel_launch(state->kernel, 1, &state->length, NULL) ||
           clary_buffer_read(state->out, 0, size, out);
}

void smooth_close(smoother* state) {
    if (state == NULL) return;
    clary_kernel_free(state->kernel);
    clary_buffer_free(state->signal);
    clary_buffer_free(state->out);
    clary_device_close(state->device);
    free(state);
}

const char* smooth_error(void) {
    return clary_last_error();
}
