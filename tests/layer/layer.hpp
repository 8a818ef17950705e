// The test layer's controls, for a process that has loaded it. Python reaches them through ctypes.
#pragma once

extern "C" {

/// How often the OpenCL function has been called.
__attribute__((visibility("default"))) long clary_layer_calls(const char* name);

/// Makes the given call from now fail, counting from 1; 0 for none. Returns how many calls the last request
/// still had to go, so 0 if it took effect.
__attribute__((visibility("default"))) long clary_layer_fail(long call);

/// Makes the next calls of the OpenCL function fail. Returns how many of the last request's were left.
__attribute__((visibility("default"))) long clary_layer_refuse(const char* name, long times);

/// The references to OpenCL objects that have been taken and not released.
__attribute__((visibility("default"))) long clary_layer_references();

/// The options of the last build, valid until the next.
__attribute__((visibility("default"))) const char* clary_layer_build_options();
}
