#include "runtime/fusion/pipeline.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace clary::runtime::fusion {
namespace {

/// Visits each field and offset that a launch reads. A cell that it leaves alone counts as read.
template <typename Visit>
void for_each_use(const Gather& gather, Visit visit) {
    for (const Part& part : gather.parts) {
        for_each_read(part, [&](const Read& read) { visit(read.field, read.offset); });
        for (const Write& write : part.writes) visit(write.field, Point{});
    }
}

}  // namespace

Pipeline plan_pipeline(const std::vector<Gather>& gathers, std::size_t fields, std::size_t cycles) {
    Pipeline pipeline;
    std::vector<Version>& versions = pipeline.versions;
    std::vector<int> latest(fields);
    std::iota(latest.begin(), latest.end(), 0);
    for (const int field : latest)
        versions.push_back({field, true, std::numeric_limits<std::int64_t>::max()});
    std::int64_t lag = 0;
    for (std::size_t position = 0; position < cycles * gathers.size(); ++position) {
        const Gather& gather = gathers[position % gathers.size()];
        // Work-items trade cells once in a step, at its start, so those have to be a step old.
        for_each_use(gather, [&](int field, const Point& offset) {
            const Version& version = versions[latest[field]];
            if (!version.is_loaded)
                lag = std::max(lag, version.lag + offset[2] + (offset[0] != 0 || offset[1] != 0 ? 1 : 0));
        });
        for_each_use(gather, [&](int field, const Point& offset) {
            Version& version = versions[latest[field]];
            if (version.is_loaded) version.lag = std::min(version.lag, lag - offset[2] - 1);
        });
        Stage& stage = pipeline.stages.emplace_back(Stage{lag, latest});
        for (const Part& part : gather.parts) {
            for (const Write& write : part.writes) {
                if (!stage.outputs.emplace(write.field, versions.size()).second) continue;
                latest[write.field] = static_cast<int>(versions.size());
                versions.push_back({write.field, false, lag});
            }
        }
    }
    for (Version& version : versions) version.lag = std::min(version.lag, lag);
    for (std::size_t position = 0; position < pipeline.stages.size(); ++position) {
        const Stage& stage = pipeline.stages[position];
        for_each_use(gathers[position % gathers.size()], [&](int field, const Point& offset) {
            std::int64_t& oldest = versions[stage.inputs[field]].oldest;
            oldest = std::max(oldest, pipeline.age(stage, field, offset));
        });
    }
    return pipeline;
}

}  // namespace clary::runtime::fusion
