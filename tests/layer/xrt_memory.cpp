// XRT's buffers, as read from its source, on a card whose kernels have no memory bank in common.
//
// A buffer gets a bank when it is first a kernel's argument, and keeps it. Kernels whose names start with
// "far" are wired to a second bank. A transfer with no bank fails, and so does all that follows. The host
// works on a shadow of the buffer, which is sent to the device only once the buffer is resident. The real
// driver's buffer plays the device's side.
#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "tests/layer/disguise.hpp"

namespace clary::layer {
namespace {

cl_icd_dispatch driver;

constexpr int no_bank = -1;
constexpr char rubbish = 0x5B;

struct Storage {
    cl_mem device_side;
    std::vector<char> shadow;
    int bank = no_bank;
    bool is_resident = false;
    bool has_device_bytes = false;
};

/// A buffer, or a part of one. A part may be resident while its parent is not.
struct Memory {
    std::shared_ptr<Storage> storage;
    size_t start;
    size_t size;
    bool is_resident_part = false;

    bool is_resident() const { return is_resident_part || storage->is_resident; }
    char* shadow(size_t offset) const { return storage->shadow.data() + start + offset; }

    /// Until something is sent, the device's side holds other rubbish than the shadow.
    void touch(cl_command_queue queue) const {
        if (std::exchange(storage->has_device_bytes, true)) return;
        constexpr char other = ~rubbish;
        driver.clEnqueueFillBuffer(queue, storage->device_side, &other, 1, 0, storage->shadow.size(), 0,
                                   nullptr, nullptr);
    }
    void send(cl_command_queue queue, size_t offset, size_t length) const {
        touch(queue);
        driver.clEnqueueWriteBuffer(queue, storage->device_side, CL_TRUE, start + offset, length,
                                    shadow(offset), 0, nullptr, nullptr);
    }
    void fetch(cl_command_queue queue, size_t offset, size_t length) const {
        touch(queue);
        driver.clEnqueueReadBuffer(queue, storage->device_side, CL_TRUE, start + offset, length,
                                   shadow(offset), 0, nullptr, nullptr);
    }
    void make_resident() {
        (size == storage->shadow.size() ? storage->is_resident : is_resident_part) = true;
    }
};

struct Card {
    std::mutex mutex;
    std::map<cl_mem, Memory> memories;  ///< An entry lasts until its handle is used again.
    std::map<cl_kernel, std::map<cl_uint, cl_mem>> arguments;
    std::map<void*, size_t> written_maps;  ///< With their sizes.
    std::function<void()> late_fill;
    bool has_failed = false;
};

/// Holds the card for one call, once a fill that was left for a worker thread has run.
class Call {
public:
    Call() {
        if (const auto fill = std::exchange(card.late_fill, nullptr)) fill();
    }

    Memory& operator[](cl_mem handle) const { return card.memories.at(handle); }

    /// For a command that a worker runs: its failure is the failure of all later ones.
    cl_int admit(std::initializer_list<cl_mem> buffers) const {
        if (card.has_failed) return log_refusal(CL_OUT_OF_RESOURCES, "an earlier command has failed");
        card.has_failed =
            std::ranges::any_of(buffers, [&](cl_mem one) { return (*this)[one].storage->bank == no_bank; });
        return card.has_failed ? log_refusal(CL_OUT_OF_RESOURCES, "the buffer has no bank") : CL_SUCCESS;
    }

    /// For one that fails by itself.
    cl_int admit_at_once(cl_mem buffer) const {
        if ((*this)[buffer].storage->bank == no_bank)
            return log_refusal(CL_OUT_OF_HOST_MEMORY, "the buffer has no bank");
        return admit({});
    }

    static inline Card& card = *new Card;  // Calls go on during exit.

private:
    std::lock_guard<std::mutex> lock_{card.mutex};
};

cl_int end_command(cl_command_queue queue, cl_event* event) {
    return event == nullptr ? CL_SUCCESS : driver.clEnqueueMarkerWithWaitList(queue, 0, nullptr, event);
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
    const Call call;
    cl_mem made = driver.clCreateBuffer(context, flags & ~(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR), size,
                                        nullptr, status);
    if (made == nullptr) return nullptr;
    auto storage = std::make_shared<Storage>(Storage{made, std::vector<char>(size, rubbish)});
    if (host != nullptr) std::memcpy(storage->shadow.data(), host, size);
    Call::card.memories[made] = {std::move(storage), 0, size};
    return made;
}

cl_mem create_part(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void* info,
                   cl_int* status) {
    const Call call;
    cl_mem made = driver.clCreateSubBuffer(parent, flags, type, info, status);
    const auto [start, size] = *static_cast<const cl_buffer_region*>(info);
    if (made != nullptr) Call::card.memories[made] = {call[parent].storage, start, size};
    return made;
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* status) {
    const Call call;
    cl_kernel made = driver.clCreateKernel(program, name, status);
    Call::card.arguments.erase(made);
    return made;
}

cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
    const Call call;
    cl_uint space = 0;
    driver.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, nullptr);
    const bool is_buffer = space == CL_KERNEL_ARG_ADDRESS_GLOBAL || space == CL_KERNEL_ARG_ADDRESS_CONSTANT;
    if (is_buffer && size == sizeof(cl_mem)) {
        cl_mem buffer = value == nullptr ? nullptr : *static_cast<const cl_mem*>(value);
        if (buffer == nullptr) std::abort();  // XRT follows the null pointer.
        std::array<char, 256> name{};
        driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
        const int wired = std::string_view(name.data()).starts_with("far") ? 1 : 0;
        int& bank = call[buffer].storage->bank;
        if (bank != no_bank && bank != wired)
            return log_refusal(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the buffer is in another bank");
        bank = wired;
        Call::card.arguments[kernel][index] = buffer;
    }
    return driver.clSetKernelArg(kernel, index, size, value);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset,
              const size_t* items, const size_t* group, cl_uint waits, const cl_event* wait_list,
              cl_event* event) {
    const Call call;
    if (const cl_int status = call.admit({})) return status;
    for (const auto& [index, handle] : Call::card.arguments[kernel]) {
        Memory& memory = call[handle];
        if (!memory.is_resident()) memory.send(queue, 0, memory.size);
        memory.make_resident();
    }
    return driver.clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, waits, wait_list, event);
}

/// It sends the shadow even if the device has newer bytes.
cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem* buffers, cl_mem_migration_flags flags,
               cl_uint, const cl_event*, cl_event* event) {
    const Call call;
    for (cl_uint index = 0; index < count; ++index) {
        if (const cl_int status = call.admit({buffers[index]})) return status;
        Memory& memory = call[buffers[index]];
        if (flags == 0) memory.send(queue, 0, memory.size);
        memory.make_resident();
    }
    return end_command(queue, event);
}

cl_int read(cl_command_queue queue, cl_mem buffer, cl_bool, size_t offset, size_t size, void* host, cl_uint,
            const cl_event*, cl_event* event) {
    const Call call;
    if (const cl_int status = call.admit({buffer})) return status;
    if (call[buffer].is_resident()) call[buffer].fetch(queue, offset, size);
    std::memcpy(host, call[buffer].shadow(offset), size);
    return end_command(queue, event);
}

cl_int write(cl_command_queue queue, cl_mem buffer, cl_bool, size_t offset, size_t size, const void* host,
             cl_uint, const cl_event*, cl_event* event) {
    const Call call;
    if (const cl_int status = call.admit({buffer})) return status;
    std::memcpy(call[buffer].shadow(offset), host, size);
    if (call[buffer].is_resident()) call[buffer].send(queue, offset, size);
    return end_command(queue, event);
}

/// The pattern is read only at the next call.
cl_int fill(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t period, size_t offset,
            size_t size, cl_uint, const cl_event*, cl_event* event) {
    const Call call;
    if (const cl_int status = call.admit({buffer})) return status;
    Call::card.late_fill = [=, memory = call[buffer]] {
        for (size_t at = offset; at < offset + size; at += period)
            std::memcpy(memory.shadow(at), pattern, period);
        if (memory.is_resident()) memory.send(queue, offset, size);
    };
    return end_command(queue, event);
}

/// It reads the device's side whatever the shadow holds, and takes the whole target to be resident.
cl_int copy(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size,
            cl_uint waits, const cl_event* wait_list, cl_event* event) {
    const Call call;
    if (const cl_int status = call.admit({from, to})) return status;
    call[from].touch(queue);
    call[to].touch(queue);
    call[to].make_resident();
    return driver.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, waits, wait_list, event);
}

/// Calls `move` with each row's offset in the buffer and on the host.
void each_row(const size_t* origin, const size_t* region, const std::array<size_t, 4>& pitches,
              const std::function<void(size_t, size_t)>& move) {
    const auto [row_pitch, slice_pitch, host_row_pitch, host_slice_pitch] = pitches;
    for (size_t z = 0; z < region[2]; ++z) {
        for (size_t y = 0; y < region[1]; ++y) {
            move(origin[0] + (origin[1] + y) * row_pitch + (origin[2] + z) * slice_pitch,
                 y * host_row_pitch + z * host_slice_pitch);
        }
    }
}

cl_int read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool, const size_t* origin, const size_t*,
                      const size_t* region, size_t row, size_t slice, size_t host_row, size_t host_slice,
                      void* host, cl_uint, const cl_event*, cl_event* event) {
    const Call call;
    if (const cl_int status = call.admit_at_once(buffer)) return status;
    const Memory& memory = call[buffer];
    if (memory.is_resident()) memory.fetch(queue, 0, memory.size);
    if (host_row == 0) host_row = region[0];
    if (host_slice == 0) host_slice = host_row * region[1];
    each_row(origin, region, {row, slice, host_row, host_slice}, [&](size_t there, size_t here) {
        std::memcpy(static_cast<char*>(host) + here, memory.shadow(there), region[0]);
    });
    return end_command(queue, event);
}

/// A pitch of zero stays zero, and nothing is sent on.
cl_int write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool, const size_t* origin, const size_t*,
                       const size_t* region, size_t row, size_t slice, size_t host_row, size_t host_slice,
                       const void* host, cl_uint, const cl_event*, cl_event* event) {
    const Call call;
    if (const cl_int status = call.admit_at_once(buffer)) return status;
    each_row(origin, region, {row, slice, host_row, host_slice}, [&](size_t there, size_t here) {
        std::memcpy(call[buffer].shadow(there), static_cast<const char*>(host) + here, region[0]);
    });
    return end_command(queue, event);
}

void* map(cl_command_queue queue, cl_mem buffer, cl_bool, cl_map_flags flags, size_t offset, size_t size,
          cl_uint, const cl_event*, cl_event* event, cl_int* status) {
    const Call call;
    const cl_int admitted = call.admit_at_once(buffer);
    if (status != nullptr) *status = admitted;
    if (admitted != CL_SUCCESS) return nullptr;
    const Memory& memory = call[buffer];
    driver.clFinish(queue);
    if (memory.is_resident() && flags != CL_MAP_WRITE_INVALIDATE_REGION) memory.fetch(queue, offset, size);
    if (flags != CL_MAP_READ) Call::card.written_maps[memory.shadow(offset)] = size;
    end_command(queue, event);
    return memory.shadow(offset);
}

cl_int unmap(cl_command_queue queue, cl_mem buffer, void* mapped, cl_uint, const cl_event*, cl_event* event) {
    const Call call;
    if (const cl_int status = call.admit({buffer})) return status;
    const Memory& memory = call[buffer];
    if (const auto written = Call::card.written_maps.extract(mapped); written && memory.is_resident())
        memory.send(queue, static_cast<char*>(mapped) - memory.shadow(0), written.mapped());
    return end_command(queue, event);
}

cl_int finish(cl_command_queue queue) {
    static_cast<void>(Call());
    return driver.clFinish(queue);
}

cl_int wait(cl_uint count, const cl_event* events) {
    static_cast<void>(Call());
    return driver.clWaitForEvents(count, events);
}

}  // namespace

void add_xrt_memory(cl_icd_dispatch& table) {
    driver = table;
    divert<create_buffer, is_xrt>(table.clCreateBuffer);
    divert<create_part, is_xrt>(table.clCreateSubBuffer);
    divert<create_kernel, is_xrt>(table.clCreateKernel);
    divert<set_argument, is_xrt>(table.clSetKernelArg);
    divert<launch, is_xrt>(table.clEnqueueNDRangeKernel);
    divert<migrate, is_xrt>(table.clEnqueueMigrateMemObjects);
    divert<read, is_xrt>(table.clEnqueueReadBuffer);
    divert<write, is_xrt>(table.clEnqueueWriteBuffer);
    divert<fill, is_xrt>(table.clEnqueueFillBuffer);
    divert<copy, is_xrt>(table.clEnqueueCopyBuffer);
    divert<read_rectangle, is_xrt>(table.clEnqueueReadBufferRect);
    divert<write_rectangle, is_xrt>(table.clEnqueueWriteBufferRect);
    divert<map, is_xrt>(table.clEnqueueMapBuffer);
    divert<unmap, is_xrt>(table.clEnqueueUnmapMemObject);
    divert<finish, is_xrt>(table.clFinish);
    divert<wait, is_xrt>(table.clWaitForEvents);
}

}  // namespace clary::layer
