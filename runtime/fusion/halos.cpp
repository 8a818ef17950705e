#include "runtime/fusion/halos.hpp"

#include <algorithm>
#include <set>

#include "runtime/fusion/limits.hpp"

namespace clary::runtime::fusion {
namespace {

/// Along one dimension: the cells of `to` from `low` to `high` are made from those of `from` at `offset`.
struct Dependence {
    int to;
    int from;
    std::int64_t low;
    std::int64_t high;
    std::int64_t offset;

    // NOLINTNEXTLINE(modernize-use-nullptr): it takes the zero of the comparison for a pointer.
    auto operator<=>(const Dependence&) const = default;
};

/// By launch. With a `sign` of -1 the dimension is mirrored.
std::vector<std::set<Dependence>> dependences_along(const std::vector<Gather>& gathers, int dimension,
                                                    int sign) {
    std::vector<std::set<Dependence>> launches;
    for (const Gather& gather : gathers) {
        std::set<Dependence>& found = launches.emplace_back();
        const auto add = [&](const Write& write, const Read& read) {
            for (const Box& box : read.cells) {
                const std::int64_t a = sign * box.low[dimension], b = sign * box.high[dimension];
                found.insert(
                    {write.field, read.field, std::min(a, b), std::max(a, b), sign * read.offset[dimension]});
            }
        };
        for (const Part& part : gather.parts) {
            for (const Write& write : part.writes) {
                for_each_read(part, [&](const Read& read) { add(write, read); });
            }
        }
    }
    return launches;
}

/// How far below a tile's middle the cells lie that it comes from, after each number of cycles. It follows
/// the needed cells backwards, so that what a boundary kernel reads counts once, and not in every cycle.
std::vector<std::int64_t> halos_below(const std::vector<std::set<Dependence>>& launches, std::size_t fields,
                                      std::int64_t extent, std::size_t cycles) {
    std::set<std::int64_t> ends, starts;
    for (const std::set<Dependence>& launch : launches) {
        for (const Dependence& each : launch) ends.insert({each.low, each.high});
    }
    // Farther from the ends than any halo, one start is like the next.
    constexpr std::int64_t near = limits::gpu::widest_halo + 2;
    for (const std::int64_t end : ends) {
        for (std::int64_t start = end - 1; start <= end + near; ++start) starts.insert(modulo(start, extent));
    }
    std::vector<std::int64_t> halos(cycles);
    for (const std::int64_t start : starts) {
        std::vector<std::int64_t> lowest(fields, start), before;
        for (std::int64_t& halo : halos) {
            for (auto launch = launches.rbegin(); launch != launches.rend(); ++launch) {
                before = lowest;
                for (const auto& [to, from, low, high, offset] : *launch) {
                    const std::int64_t within = modulo(lowest[to] - low, extent);
                    const std::int64_t first = lowest[to] + (within <= high - low ? 0 : extent - within);
                    before[from] = std::min(before[from], first + offset);
                }
                lowest.swap(before);
            }
            halo = std::max(halo, start - std::ranges::min(lowest));
        }
    }
    return halos;
}

}  // namespace

std::vector<Halo> find_halos(const Dataflow& flow, const std::vector<Gather>& gathers, std::size_t cycles) {
    std::vector<Halo> halos(cycles);
    for (int dimension = 0; dimension < 3; ++dimension) {
        for (const int sign : {1, -1}) {
            const std::vector<std::int64_t> widths =
                halos_below(dependences_along(gathers, dimension, sign), flow.fields.size(),
                            flow.layout.extents[dimension], cycles);
            for (std::size_t index = 0; index < cycles; ++index)
                (sign > 0 ? halos[index].low : halos[index].high)[dimension] = widths[index];
        }
    }
    return halos;
}

}  // namespace clary::runtime::fusion
