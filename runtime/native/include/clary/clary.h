/* Clary's C interface: load kernels and run them on an OpenCL device, with no Python.
 *
 * Each function returns CLARY_OK, or an error whose text clary_last_error gives. A null handle is an error,
 * except that the functions that close or free ignore it, as free does. Handles may be freed in any order.
 * Threads may share devices, programs and buffers; a clary_kernel holds arguments, so each makes its own. */
#ifndef CLARY_CLARY_H
#define CLARY_CLARY_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define CLARY_API __attribute__((visibility("default")))
#else
#define CLARY_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct clary_device clary_device;
typedef struct clary_program clary_program;
typedef struct clary_kernel clary_kernel;
typedef struct clary_buffer clary_buffer;
typedef struct clary_texture clary_texture;

typedef enum clary_status {
    CLARY_OK = 0,
    CLARY_ERROR_TYPE = 1,   /* An argument of the wrong kind, type or rank, or one that was not set. */
    CLARY_ERROR_VALUE = 2,  /* A null handle, or a wrong number, name, grid or work-group. */
    CLARY_ERROR_BUILD = 3,  /* A compiler refused, or a binary is damaged or for another device. */
    CLARY_ERROR_DEVICE = 4, /* No device, no device memory, or a failed OpenCL call. */
    CLARY_ERROR_FILE = 5,   /* A file could not be read or written. */
    CLARY_ERROR_FAULT = 6,  /* A kernel failed, as with a bad index. The device stays usable. */
    CLARY_ERROR_HOST = 7    /* The host ran out of memory or threads. */
} clary_status;

/* The text of this thread's last error, valid until its next one. */
CLARY_API const char* clary_last_error(void);
CLARY_API const char* clary_version(void);

/* Devices */

CLARY_API clary_status clary_device_count(size_t* count);
/* The selector is "gpu", "cpu", an index or part of a name. NULL means CLARY_DEVICE, or else the best. */
CLARY_API clary_status clary_device_open(const char* selector, clary_device** device);
/* Waits, and returns any fault. The handle is gone whatever it returns. */
CLARY_API clary_status clary_device_close(clary_device* device);
/* The text lives as long as the handle. */
CLARY_API clary_status clary_device_name(const clary_device* device, const char** name);
/* Chooses how this handle builds source, as CLARY_COMPILER does. */
CLARY_API clary_status clary_device_set_compiler(clary_device* device, const char* compiler);
/* Waits for all work, and returns the first fault of this thread's launches since its last wait. */
CLARY_API clary_status clary_device_wait(clary_device* device);
/* Waits, and releases the memory of freed buffers, which is otherwise kept for a while for new ones. */
CLARY_API clary_status clary_device_empty_pool(clary_device* device);

/* Programs */

/* Builds OpenCL C, through the cache. The options may be NULL. */
CLARY_API clary_status clary_program_build(clary_device* device, const char* source, const char* options,
                                           clary_program** program);
/* Loads a bundle, a vendor's binary, a C header that holds either, or OpenCL C. */
CLARY_API clary_status clary_program_load_file(clary_device* device, const char* path,
                                               clary_program** program);
CLARY_API clary_status clary_program_load_memory(clary_device* device, const void* bytes, size_t size,
                                                 clary_program** program);
/* Writes a bundle for the program's device, with the source as a fallback if `with_source` is not 0. */
CLARY_API clary_status clary_program_save(clary_program* program, const char* path, int with_source);
CLARY_API void clary_program_free(clary_program* program);

/* Buffers. Sizes and offsets are in bytes. */

/* The memory starts zeroed. */
CLARY_API clary_status clary_buffer_allocate(clary_device* device, size_t size, clary_buffer** buffer);
/* The source may be reused as soon as this returns. */
CLARY_API clary_status clary_buffer_write(clary_buffer* buffer, size_t offset, size_t size,
                                          const void* source);
/* Waits for earlier work. In place of reading, it returns a fault of this thread, or of the launches that the
 * bytes came from. */
CLARY_API clary_status clary_buffer_read(const clary_buffer* buffer, size_t offset, size_t size,
                                         void* destination);
/* Waits likewise. The host may then read and write the bytes; the device may not until they are unmapped. */
CLARY_API clary_status clary_buffer_map(clary_buffer* buffer, size_t offset, size_t size, void** mapped);
CLARY_API clary_status clary_buffer_unmap(clary_buffer* buffer, void* mapped);
CLARY_API void clary_buffer_free(clary_buffer* buffer);

/* Kernels */

typedef enum clary_type {
    CLARY_BOOL,
    CLARY_INT8,
    CLARY_INT16,
    CLARY_INT32,
    CLARY_INT64,
    CLARY_UINT8,
    CLARY_UINT16,
    CLARY_UINT32,
    CLARY_UINT64,
    CLARY_FLOAT16,
    CLARY_FLOAT32,
    CLARY_FLOAT64,
    CLARY_COMPLEX64,
    CLARY_COMPLEX128,
    CLARY_STRUCT /* A vector or a record, of which only the size is checked. */
} clary_type;

typedef enum clary_kind {
    CLARY_VALUE,
    CLARY_POINTER,
    CLARY_ARRAY,
    CLARY_LOCAL,
    CLARY_TEXTURE, /* Or an image of hand-written C. */
    CLARY_SAMPLER
} clary_kind;

typedef struct clary_parameter {
    const char* name; /* Lives as long as the kernel. */
    clary_kind kind;
    clary_type type;
    size_t element_size; /* 0 if the program does not say. */
    int rank;            /* Of an array or a texture. */
    int writes;          /* Whether the kernel may write through it. */
} clary_parameter;

/* How a buffer's bytes form an array. The offset and the strides count elements. */
typedef struct clary_view {
    clary_type type;
    int rank; /* 0 to 8. */
    const int64_t* shape;
    const int64_t* strides; /* NULL for C order. */
    int64_t offset;
    size_t element_size; /* For CLARY_STRUCT only. */
    int read_only;       /* If not 0, a kernel that may write it is refused. */
} clary_view;

CLARY_API clary_status clary_kernel_create(clary_program* program, const char* name, clary_kernel** kernel);
CLARY_API void clary_kernel_free(clary_kernel* kernel);
CLARY_API clary_status clary_kernel_parameter_count(const clary_kernel* kernel, size_t* count);
CLARY_API clary_status clary_kernel_parameter(const clary_kernel* kernel, size_t index,
                                              clary_parameter* parameter);

/* Arguments go by the position of the kernel's own parameters; Clary passes extents and the like itself. They
 * stay set between launches, keep their buffers alive, and are checked at each launch. */

/* A number is converted to the parameter's type if it fits. A float never becomes an integer. */
CLARY_API clary_status clary_kernel_set_int(clary_kernel* kernel, size_t index, int64_t value);
CLARY_API clary_status clary_kernel_set_float(clary_kernel* kernel, size_t index, double value);
/* Copies a value of an exact type. */
CLARY_API clary_status clary_kernel_set_value(clary_kernel* kernel, size_t index, clary_type type,
                                              const void* value, size_t size);
/* The whole buffer, as a pointer or a one-dimensional array of the parameter's own type. */
CLARY_API clary_status clary_kernel_set_buffer(clary_kernel* kernel, size_t index, clary_buffer* buffer);
CLARY_API clary_status clary_kernel_set_array(clary_kernel* kernel, size_t index, clary_buffer* buffer,
                                              const clary_view* view);
CLARY_API clary_status clary_kernel_set_local(clary_kernel* kernel, size_t index, size_t size);

/* Textures: copies of arrays that kernels sample, and that hand-written C takes as images. An array may be
 * passed in the place of one, but is then copied to any image at each launch. */

typedef enum clary_filter { CLARY_NEAREST, CLARY_LINEAR } clary_filter;
typedef enum clary_border { CLARY_CLAMP, CLARY_ZERO, CLARY_WRAP, CLARY_MIRROR } clary_border;

/* The elements are in C order. There are one to three axes, and then perhaps one of channels. A Python kernel
 * refuses another filter or border than it was built for. */
CLARY_API clary_status clary_texture_create(clary_device* device, clary_type type, int rank,
                                            const int64_t* shape, const void* elements, clary_filter filter,
                                            clary_border border, clary_texture** texture);
/* Replaces all the elements, for the launches that follow. They may be reused as soon as this returns. */
CLARY_API clary_status clary_texture_update(clary_texture* texture, const void* elements);
CLARY_API void clary_texture_free(clary_texture* texture);
CLARY_API clary_status clary_kernel_set_texture(clary_kernel* kernel, size_t index, clary_texture* texture);
/* For hand-written C. If `normalized` is not 0, coordinates run from 0 to 1, as they must to wrap or mirror.
 */
CLARY_API clary_status clary_kernel_set_sampler(clary_kernel* kernel, size_t index, clary_filter filter,
                                                clary_border border, int normalized);

/* Launches over a grid of `rank` sizes, and does not wait. The work-group must divide the grid; NULL leaves
 * it to Clary. */
CLARY_API clary_status clary_kernel_launch(clary_kernel* kernel, int rank, const int64_t* grid,
                                           const int64_t* group);
/* Launches alone, waits, and gives the time that the device measured. */
CLARY_API clary_status clary_kernel_time(clary_kernel* kernel, int rank, const int64_t* grid,
                                         const int64_t* group, double* seconds);

#ifdef __cplusplus
}
#endif

#endif
