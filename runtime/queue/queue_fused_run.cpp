#include <fmt/core.h>

#include <algorithm>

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

}  // namespace

FusedRun::Progress FusedRun::run(Stream& stream, FusionPlan& plan, std::span<const IssuedLaunch> launches,
                                 std::size_t cycle) {
    if (!plan.wavefront) return run_tiles(stream, plan, launches, cycle);
    plan.wavefront->order(launches.size(),
                          [&](std::size_t index, const std::optional<fusion::Wavefront::Ids>& ids) {
                              if (ids) return run_window(stream, launches[index].launch, *ids);
                              queue_.enqueue_held(stream, launches[index].launch);
                          });
    return {launches.size(), 1};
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

FusedRun::Progress FusedRun::run_tiles(Stream& stream, FusionPlan& plan,
                                       std::span<const IssuedLaunch> launches, std::size_t cycle) {
    if (!plan.tiles) return {};
    const fusion::TileKernel& tiles = *plan.tiles;
    std::vector<cl_mem> buffers;
    for (const IssuedLaunch& issued : launches.first(cycle)) add_buffers(issued.launch, buffers);
    std::vector<ArrayPlace> arrays, copies;
    const std::shared_ptr<const Allocation> scratch = scratch_(place_copies(tiles.arrays, copies));
    if (!scratch) {
        plan.rest("the device has no room for a second copy of the arrays that the loop writes");
        return {};
    }
    for (const fusion::Span& span : tiles.arrays) arrays.push_back({buffers[span.buffer], span.first});
    for (ArrayPlace& copy : copies) copy.memory = scratch->memory;

    // One pass goes to the copies, and the next comes back. Until it does, the arrays are as they were.
    const std::size_t cycles = std::min(launches.size() / cycle, 2 * tiles.tiling.passes.size());
    const auto run_pass = [&](std::size_t first, std::size_t count, bool is_last) {
        const fusion::Pass& pass = tiles.tiling.passes[count - 1];
        cl_uint position = 0;
        const auto set = [&](auto value) {
            // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is passed by its own size.
            check(clSetKernelArg(plan.kernel(), position++, sizeof value, &value), "clSetKernelArg");
        };
        for (std::size_t index = 0; index < arrays.size(); ++index) {
            for (const bool is_copy : {is_last, !is_last}) {
                set((is_copy ? copies : arrays)[index].memory);
                set((is_copy ? copies : arrays)[index].first);
            }
        }
        for (const fusion::Span& table : tiles.tables) set(buffers[table.buffer]);
        set(inputs_());
        for (const std::size_t number : {first, count, is_last ? std::size_t{1} : 0})
            set(static_cast<cl_int>(number));
        for (const std::int64_t cells : pass.halo) set(static_cast<cl_int>(cells));
        for (const std::int64_t cells : pass.middle) set(static_cast<cl_int>(cells));
        const std::size_t group = fusion::volume_of(tiles.tiling.group), items = pass.tiles * group;
        check(clEnqueueNDRangeKernel(stream.handle(), plan.kernel(), 1, nullptr, &items, &group, 0, nullptr,
                                     stream.event()),
              "clEnqueueNDRangeKernel");
    };
    launches = launches.first(cycles * cycle);
    try {
        upload_inputs(stream, launches);
        for (const IssuedLaunch& issued : launches) issued.launch.entry->trace(issued.launch, queue_.faults_);
        run_pass(0, cycles / 2, false);
        run_pass(cycles / 2, cycles - cycles / 2, true);
    } catch (const Error& error) {
        plan.rest(fmt::format("the driver refused its fused kernel: {}", error.what()));
        return {};
    }
    return {launches.size(), 2};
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

}  // namespace clary::runtime
