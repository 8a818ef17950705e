// What CLARY_VERIFY does for a fused loop, which must leave the very bits that single launches do.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/queue/entry_point.hpp"
#include "runtime/queue/holder.hpp"
#include "runtime/queue/queue.hpp"

namespace clary::runtime {
namespace {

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
        if (!queue_.held_failure_) queue_.held_failure_ = std::current_exception();
    }
    return done;
}

}  // namespace clary::runtime
