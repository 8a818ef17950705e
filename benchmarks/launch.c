/* The cost of a launch through Clary's C interface, beside the same launch in raw OpenCL.
 *
 *     cmake -S . -B build -DCLARY_PYTHON=OFF && cmake --build build -t launch_benchmark &&
 * build/launch_benchmark
 *
 * The ways take turns in short rounds, so that they share the machine's noise. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <clary/clary.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SIZE = 64, LAUNCHES = 200, ROUNDS = 1001 };

static const char* source =
    "kernel void add(global int* a, global int* b, int amount) { a[get_global_id(0)] += amount; }";

static struct {
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffers[2];
} raw;

static struct {
    clary_device* device;
    clary_kernel* kernel;
    clary_buffer* buffers[2];
} clary;

static void require(int holds, const char* what) {
    if (holds) return;
    fprintf(stderr, "%s failed. %s\n", what, clary_last_error());
    exit(1);
}

static cl_device_id find_device(const char* wanted) {
    cl_platform_id platforms[16];
    cl_uint platform_count = 0;
    clGetPlatformIDs(16, platforms, &platform_count);
    for (cl_uint platform = 0; platform < platform_count && platform < 16; ++platform) {
        cl_device_id devices[16];
        cl_uint count = 0;
        clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, 16, devices, &count);
        for (cl_uint index = 0; index < count && index < 16; ++index) {
            char name[256] = "";
            clGetDeviceInfo(devices[index], CL_DEVICE_NAME, sizeof name, name, NULL);
            if (strstr(name, wanted) != NULL) return devices[index];
        }
    }
    return NULL;
}

static const char* open_both(void) {
    const char* name = NULL;
    clary_program* program = NULL;
    require(!clary_device_open(NULL, &clary.device) && !clary_device_name(clary.device, &name) &&
                !clary_program_build(clary.device, source, NULL, &program) &&
                !clary_kernel_create(program, "add", &clary.kernel),
            "Opening");
    clary_program_free(program);

    cl_device_id device = find_device(name);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program built = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    require(clBuildProgram(built, 1, &device, "", NULL, NULL) == CL_SUCCESS, "clBuildProgram");
    raw.queue = clCreateCommandQueue(context, device, 0, NULL);
    raw.kernel = clCreateKernel(built, "add", NULL);
    for (int index = 0; index < 2; ++index) {
        int zeros[SIZE] = {0};
        raw.buffers[index] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
        require(!clary_buffer_allocate(clary.device, sizeof zeros, &clary.buffers[index]), "Allocating");
    }
    return name;
}

/* With `swap`, every argument changes at every launch. Without, they are set once. */
static void launch_raw(int swap) {
    const size_t size = SIZE;
    for (cl_int launch = 0; launch < LAUNCHES; ++launch) {
        if (swap || launch == 0) {
            const cl_int amount = launch + 1;
            clSetKernelArg(raw.kernel, 0, sizeof(cl_mem), &raw.buffers[launch % 2]);
            clSetKernelArg(raw.kernel, 1, sizeof(cl_mem), &raw.buffers[1 - launch % 2]);
            clSetKernelArg(raw.kernel, 2, sizeof amount, &amount);
        }
        require(!clEnqueueNDRangeKernel(raw.queue, raw.kernel, 1, NULL, &size, &size, 0, NULL, NULL),
                "A launch");
    }
}

static void launch_clary(int swap) {
    const int64_t size = SIZE;
    for (int launch = 0; launch < LAUNCHES; ++launch) {
        if (swap || launch == 0) {
            clary_kernel_set_buffer(clary.kernel, 0, clary.buffers[launch % 2]);
            clary_kernel_set_buffer(clary.kernel, 1, clary.buffers[1 - launch % 2]);
            clary_kernel_set_int(clary.kernel, 2, launch + 1);
        }
        require(!clary_kernel_launch(clary.kernel, 1, &size, &size), "A launch");
    }
}

/* The host's microseconds for each launch, until all are enqueued. */
static double time_round(void (*launch)(int), int swap) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    launch(swap);
    clock_gettime(CLOCK_MONOTONIC, &end);
    require(!clFinish(raw.queue) && !clary_device_wait(clary.device), "Waiting");
    return ((double)(end.tv_sec - start.tv_sec) * 1e6 + (double)(end.tv_nsec - start.tv_nsec) / 1e3) /
           LAUNCHES;
}

static int compare(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median(double* times) {
    qsort(times, ROUNDS, sizeof *times, compare);
    return times[ROUNDS / 2];
}

static void check_results(void) {
    for (int index = 0; index < 2; ++index) {
        int theirs[SIZE] = {0}, ours[SIZE] = {0};
        clEnqueueReadBuffer(raw.queue, raw.buffers[index], CL_TRUE, 0, sizeof theirs, theirs, 0, NULL, NULL);
        clary_buffer_read(clary.buffers[index], 0, sizeof ours, ours);
        require(ours[0] > 0 && memcmp(ours, theirs, sizeof ours) == 0, "Comparing the results");
    }
}

int main(void) {
    printf("%s\n%-28s%12s%12s%12s\n", open_both(), "median us for each launch", "raw OpenCL", "Clary",
           "difference");
    for (int swap = 0; swap < 2; ++swap) {
        static double theirs[ROUNDS], ours[ROUNDS], more[ROUNDS];
        for (int round = 0; round < ROUNDS; ++round) {
            if (round % 2 == 0) theirs[round] = time_round(launch_raw, swap);
            ours[round] = time_round(launch_clary, swap);
            if (round % 2 == 1) theirs[round] = time_round(launch_raw, swap);
            more[round] = ours[round] - theirs[round];
        }
        printf("%-28s%12.2f%12.2f%+12.2f\n", swap ? "three arguments change" : "the same launch again",
               median(theirs), median(ours), median(more));
    }
    check_results();
    return 0;
}
