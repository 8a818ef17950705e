#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/queue/entry_point.hpp"
#include "runtime/queue/events.hpp"
#include "runtime/queue/fused_run.hpp"
#include "runtime/queue/loop.hpp"
#include "runtime/queue/queue.hpp"

namespace clary::runtime {
namespace {

/// Where an array, or its copy, starts.
struct ArrayPlace {
    cl_mem memory;
    cl_long first;
};

/// Lays a copy of each array in one buffer. Returns its size.
std::size_t place_copies(const std::vector<fusion::Span>& arrays, std::vector<ArrayPlace>& copies) {
    constexpr std::int64_t aligned_bytes = 512;
    std::int64_t end = 0;
    for (const fusion::Span& span : arrays) {
        const auto size = static_cast<std::int64_t>(span.element_size);
        const std::int64_t first = fusion::divide_up(end, aligned_bytes) * aligned_bytes / size +
                                   span.first % fusion::array_alignment;
        copies.push_back({nullptr, first});
        end = first * size + span.bytes();
    }
    return end;
}

std::vector<cl_mem> buffers_of(std::span<const IssuedLaunch> cycle) {
    std::vector<cl_mem> buffers;
    for (const IssuedLaunch& issued : cycle) add_buffers(issued.launch, buffers);
    return buffers;
}

/// Sets a kernel's arguments in order, and enqueues it.
class KernelCall {
public:
    explicit KernelCall(const cl::Kernel& kernel) : kernel_(kernel()) {}

    template <typename Value>
    void add(Value value) {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is passed by its own size.
        check(clSetKernelArg(kernel_, position_++, sizeof value, &value), "clSetKernelArg");
    }

    template <typename... Numbers>
    void add_ints(Numbers... numbers) {
        (add(static_cast<cl_int>(numbers)), ...);
    }

    void add_buffers(const std::vector<fusion::Span>& spans, const std::vector<cl_mem>& buffers) {
        for (const fusion::Span& span : spans) add(buffers.empty() ? nullptr : buffers[span.buffer]);
    }

    void enqueue(cl_command_queue queue, std::size_t groups, std::size_t group, cl_event* event) const {
        const std::size_t items = groups * group;
        check(clEnqueueNDRangeKernel(queue, kernel_, 1, nullptr, &items, &group, 0, nullptr, event),
              "clEnqueueNDRangeKernel");
    }

private:
    cl_kernel kernel_;
    cl_uint position_ = 0;
};

/// With all but its ints. With no `buffers`, those of the loop are null.
KernelCall call_of_blocks(const FusedKernel& kernel, const fusion::BlockKernel& blocks,
                          const std::vector<cl_mem>& buffers, cl_mem inputs) {
    KernelCall call(kernel.handle);
    call.add_buffers(blocks.arrays, buffers);
    call.add_buffers(blocks.tables, buffers);
    call.add(inputs);
    call.add(kernel.jobs());
    return call;
}

// For CLARY_VERIFY: a fused run must leave the very bits that single launches do.

using Contents = std::vector<std::byte>;

struct WrittenArray {
    Access access;
    const manifest::Kernel* kernel;
    const manifest::Parameter* parameter;
};

std::vector<WrittenArray> written_by(std::span<const IssuedLaunch> launches) {
    std::vector<WrittenArray> arrays;
    for (const IssuedLaunch& issued : launches) {
        const manifest::Kernel& kernel = issued.launch.entry->kernel();
        for (std::size_t position = 0; position < kernel.parameters.size(); ++position) {
            const Access& access = issued.launch.arguments[position].access;
            if (kernel.parameters[position].writes && access.bytes.size() != 0 &&
                std::ranges::count(arrays, access, &WrittenArray::access) == 0)
                arrays.push_back({access, &kernel, &kernel.parameters[position]});
        }
    }
    return arrays;
}

/// Which of two nans an operation passes on is up to the driver.
template <typename Float>
bool same_but_for_nans(const Contents& first, const Contents& second) {
    for (std::size_t at = 0; at + sizeof(Float) <= first.size(); at += sizeof(Float)) {
        Float a = 0, b = 0;
        std::memcpy(&a, &first[at], sizeof a);
        std::memcpy(&b, &second[at], sizeof b);
        if (a != b && !(std::isnan(a) && std::isnan(b))) return false;
    }
    return true;
}

bool same_elements(const manifest::Element& element, const Contents& first, const Contents& second) {
    using enum manifest::Scalar;
    if (first == second) return true;
    if (!element.fields.empty()) return false;
    if (element.scalar == Float32 || element.scalar == Complex64)
        return same_but_for_nans<float>(first, second);
    return (element.scalar == Float64 || element.scalar == Complex128) &&
           same_but_for_nans<double>(first, second);
}

[[noreturn]] void report_difference(const WrittenArray& array, const Hardware& hardware) {
    throw Error(
        ErrorKind::Device,
        fmt::format("CLARY_VERIFY: on {}, a fused loop of kernel '{}' leaves other values in '{}' than "
                    "single launches do. That is a bug in the driver or in Clary. Run `clary check`; "
                    "CLARY_FUSE=0 avoids it.",
                    hardware.name, array.kernel->name, array.parameter->name));
}

}  // namespace

void rehearse(const FusedKernel& kernel, const FusionDevice& device) {
    if (!kernel.blocks) return;
    cl_int status = CL_SUCCESS;
    const cl::CommandQueue queue(clCreateCommandQueue(device.context, device.hardware.id, 0, &status));
    check(status, "clCreateCommandQueue");
    KernelCall call = call_of_blocks(kernel, *kernel.blocks, {}, kernel.jobs());
    call.add_ints(0, 0, 0);
    cl::Event done;
    call.enqueue(queue(), kernel.blocks->bands, 1, &done());
    check(done.wait(), "clWaitForEvents");
}

FusedRun::Progress FusedRun::run(Stream& stream, FusionPlan& plan, std::span<const IssuedLaunch> launches,
                                 std::size_t cycle) {
    if (const fusion::Wavefront* wavefront = plan.wavefront()) {
        wavefront->order(launches.size(),
                         [&](std::size_t index, const std::optional<fusion::Wavefront::Ids>& ids) {
                             if (ids) return run_window(stream, launches[index].launch, *ids);
                             queue_.enqueue_held(stream, launches[index].launch);
                         });
        return {launches.size(), 1};
    }
    Progress progress;
    try {
        // First, since it can fail, and launches that have run must not then run again.
        for (const IssuedLaunch& issued : launches) issued.launch.entry->trace(issued.launch, queue_.faults_);
        upload_inputs(stream, launches);
        run_tiles(stream, plan.kernel(), launches, cycle, progress);
        run_blocks(stream, plan.kernel(), launches, cycle, progress);
    } catch (const Error& error) {
        plan.payoff().rest(fmt::format("its fused kernel could not run: {}", error.what()));
    }
    return progress;
}

void FusedRun::run_window(Stream& stream, const PreparedLaunch& launch, const fusion::Wavefront::Ids& ids) {
    const manifest::Variant& variant = launch.entry->variant();
    window_ = launch;
    std::vector<std::int64_t>& values = window_.steps;
    for (manifest::StepIndex index = 0; index < std::ssize(values); ++index) {
        const manifest::Step& step = variant.steps[index];
        if (index == variant.window.start || index == variant.window.stop) {
            values[index] = index == variant.window.start ? ids.start : ids.stop;
        } else if (is_operation(step.op)) {
            values[index] = apply(step, values[step.a], values[step.b]);
        }
    }
    // The work-group stays, since PoCL would compile again for another.
    for (std::size_t dimension = 0; dimension < 3; ++dimension) {
        const auto side = static_cast<std::int64_t>(launch.geometry.group[dimension]);
        window_.geometry.items[dimension] = fusion::divide_up(values[variant.items[dimension]], side) * side;
    }
    queue_.enqueue_held(stream, window_);
    window_.entry.reset();
}

void FusedRun::run_blocks(Stream& stream, const FusedKernel& kernel, std::span<const IssuedLaunch> launches,
                          std::size_t cycle, Progress& progress) {
    if (!kernel.blocks) return;
    const fusion::BlockKernel& blocks = *kernel.blocks;
    const std::vector<cl_mem> buffers = buffers_of(launches.first(cycle));
    for (; progress.launches < launches.size(); ++progress.passes) {
        const std::size_t count = std::min(launches.size() - progress.launches, blocks.depth);
        const auto run_phase = [&](std::size_t first_list) {
            KernelCall call = call_of_blocks(kernel, blocks, buffers, inputs_());
            call.add_ints(progress.launches / cycle, count, first_list);
            call.enqueue(stream.handle(), blocks.bands, 1, stream.event());
        };
        run_phase(0);
        // The arrays are now between two steps, so there is no going back to single launches.
        queue_.insist(stream, [&] { run_phase(blocks.bands); });
        progress.launches += count;
    }
}

void FusedRun::run_tiles(Stream& stream, const FusedKernel& kernel, std::span<const IssuedLaunch> launches,
                         std::size_t cycle, Progress& progress) {
    if (!kernel.tiles) return;
    const fusion::TileKernel& tiles = *kernel.tiles;
    const std::vector<cl_mem> buffers = buffers_of(launches.first(cycle));
    std::vector<ArrayPlace> arrays, copies;
    const std::shared_ptr<const Allocation> scratch = scratch_(place_copies(tiles.arrays, copies));
    if (!scratch)
        throw Error(ErrorKind::Device,
                    "the device has no room for a second copy of the arrays that the loop writes");
    for (const fusion::Span& span : tiles.arrays) arrays.push_back({buffers[span.buffer], span.first});
    for (ArrayPlace& copy : copies) copy.memory = scratch->memory;

    const auto run_pass = [&](std::size_t first, std::size_t count, bool comes_back, bool is_last) {
        const auto& [halo, middle, groups, time] = tiles.tiling.passes[count - 1];
        KernelCall call(kernel.handle);
        for (std::size_t index = 0; index < arrays.size(); ++index) {
            for (const bool is_copy : {comes_back, !comes_back}) {
                call.add((is_copy ? copies : arrays)[index].memory);
                call.add((is_copy ? copies : arrays)[index].first);
            }
        }
        call.add_buffers(tiles.tables, buffers);
        call.add(inputs_());
        call.add_ints(first, count, is_last, halo[0], halo[1], halo[2], middle[0], middle[1], middle[2]);
        call.enqueue(stream.handle(), groups, fusion::volume_of(tiles.tiling.group), stream.event());
    };
    // One pass goes to the copies, and the next comes back. Until it does, the arrays are as they were.
    const std::vector<std::size_t> lengths = tiles.tiling.split(launches.size() / cycle);
    for (; progress.passes < lengths.size(); progress.passes += 2) {
        const std::size_t there = lengths[progress.passes], back = lengths[progress.passes + 1];
        const std::size_t first = progress.launches / cycle;
        run_pass(first, there, false, false);
        run_pass(first + there, back, true, progress.passes + 2 == lengths.size());
        progress.launches += (there + back) * cycle;
    }
}

void FusedRun::upload_inputs(Stream& stream, std::span<const IssuedLaunch> launches) {
    std::vector<std::uint64_t> words;
    for (const IssuedLaunch& issued : launches) append_inputs(issued.launch, words);
    words.resize(std::max<std::size_t>(words.size(), 1));
    if (!uploads_.empty() && uploads_.back().second() != nullptr) {
        const std::vector<std::uint64_t>& there = uploads_.back().first;
        if (words.size() <= there.size() && std::equal(words.begin(), words.end(), there.begin())) return;
    }
    while (!uploads_.empty() &&
           (uploads_.front().second() == nullptr || has_completed(uploads_.front().second)))
        uploads_.pop_front();
    const std::size_t bytes = words.size() * sizeof(std::uint64_t);
    auto& [sent, event] = uploads_.emplace_back(std::move(words), cl::Event());
    if (bytes > input_capacity_) {
        cl_int status = CL_SUCCESS;
        cl::Buffer larger(clCreateBuffer(queue_.context_, CL_MEM_READ_ONLY, 2 * bytes, nullptr, &status));
        check(status, "clCreateBuffer");
        inputs_ = std::move(larger);
        input_capacity_ = 2 * bytes;
    }
    check(clEnqueueWriteBuffer(stream.handle(), inputs_(), CL_FALSE, 0, bytes, sent.data(), 0, nullptr,
                               &event()),
          "clEnqueueWriteBuffer");
}

std::size_t Holder::run_both_ways(std::span<const IssuedLaunch> launches, Observer* observer) {
    const std::size_t cycle = loops_.front().loop.length();
    const std::vector<WrittenArray> arrays = written_by(launches.first(cycle));
    const auto read_all = [&] {
        std::vector<Contents> all;
        for (const auto& [access, kernel, parameter] : arrays) {
            Contents& host = all.emplace_back(access.bytes.size());
            Queue::block_on(queue_.start_read(access.memory(), access.bytes.begin, host.size(), host.data()));
        }
        return all;
    };
    std::size_t done = 0;
    try {
        const std::vector<Contents> before = read_all();
        {
            Stream stream(queue_, false);
            done = fused_run_.run(stream, *plan_, launches, cycle).launches;
        }
        if (done == 0) return 0;
        fused_ += done;
        const std::vector<Contents> fused = read_all();
        for (std::size_t index = 0; index < arrays.size(); ++index) {
            const Access& to = arrays[index].access;
            Queue::block_on(
                queue_.start_write(to.memory(), to.bytes.begin, to.bytes.size(), before[index].data()));
        }
        run_singly(launches.first(done), false, observer, "CLARY_VERIFY compared it with its fused run");
        const std::vector<Contents> single = read_all();
        for (std::size_t index = 0; index < arrays.size(); ++index) {
            if (!same_elements(arrays[index].parameter->element, fused[index], single[index]))
                report_difference(arrays[index], queue_.hardware_);
        }
        plan_->is_in_doubt() = false;
    } catch (const std::exception&) {
        queue_.lost_launch_.keep(threads_);
    }
    return done;
}

}  // namespace clary::runtime
