// What the runtime throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "manifest/manifest.hpp"

namespace clary::runtime {

enum class ErrorKind : std::uint8_t {
    Type,    ///< An argument of the wrong kind, element type or rank, or the wrong number of them.
    Value,   ///< A wrong number, layout, grid, work-group or name.
    Build,   ///< A compiler refused, or a binary is damaged or for another device.
    Device,  ///< No device, no memory, or a failed OpenCL call.
    File,    ///< A file could not be read or written. The exception is a FileError.
    Fault,   ///< A kernel failed on the device. The exception is a Fault.
};

class Error : public std::runtime_error {
public:
    Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind(kind) {}

    ErrorKind kind;
};

class FileError : public Error {
public:
    FileError(const std::string& message, std::string path, int code)
        : Error(ErrorKind::File, message), path(std::move(path)), code(code) {}

    std::string path;
    int code;  ///< An `errno` value.
};

/// A limit that only shows once the kernel is built.
class GroupTooLarge : public Error {
public:
    GroupTooLarge(const std::string& message, std::size_t limit)
        : Error(ErrorKind::Value, message), limit(limit) {}

    std::size_t limit;
};

/// The message has the cause, the kernel, the work-item, the file, the line and its text.
class Fault : public Error {
public:
    Fault(const std::string& message, manifest::FaultSite site, std::vector<std::int64_t> work_item)
        : Error(ErrorKind::Fault, message), site(std::move(site)), work_item(std::move(work_item)) {}

    manifest::FaultSite site;
    std::vector<std::int64_t> work_item;
};

/// Throws an error that begins "kernel(): parameter 'name' " and goes on with `problem`.
[[noreturn]] void refuse_argument(ErrorKind kind, const manifest::Kernel& kernel,
                                  const manifest::Parameter& parameter, std::string_view problem);

/// Prints a fault that its thread will never wait for.
void report_unseen(const Fault& fault);

}  // namespace clary::runtime
