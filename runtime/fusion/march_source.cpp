#include "runtime/fusion/march_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "runtime/fusion/pipeline.hpp"

namespace clary::runtime::fusion {
namespace {

/// The latest planes of a version, or of a table, in a work-item's registers.
struct Ring {
    std::string type;
    std::int64_t lag = 0;
    std::function<std::string(PatchWriter&, const Point& cell)> load{};  ///< Null if a stage makes it.
    std::int64_t planes = 0;                                             ///< How many the code has named.
};

class MarchWriter {
public:
    MarchWriter(const TilePlan& plan, Slots& slots)
        : plan_(plan),
          slots_(slots),
          pipeline_(plan_pipeline(plan.gathers, plan.flow.fields.size(), plan.tiling.best_cycles)) {
        for (const Version& version : pipeline_.versions) {
            Ring& ring = rings_.emplace_back(Ring{plan.type(version.field), version.lag});
            if (version.is_loaded)
                ring.load = [field = version.field](PatchWriter& patch, const Point& cell) {
                    return patch.load_field(field, cell);
                };
        }
    }

    std::string write() {
        std::vector<std::string> stages;
        for (std::size_t position = 0; position < pipeline_.stages.size(); ++position)
            stages.push_back(run_stage(position));
        store_results(stages);
        // The loads follow the first stage, which has freed registers for them.
        for (std::size_t ring = 0; ring < rings_.size(); ++ring) stages.front() += load(ring);
        std::string declarations, step = fmt::format("{0}\n{1}{0}\n", barrier_statement, shares_);
        for (const std::string& stage : stages) step += stage;
        for (std::size_t ring = 0; ring < rings_.size(); ++ring) {
            for (std::int64_t age = rings_[ring].planes - 1; age >= 0; --age) {
                for (const Point& cell : plan_.cells) {
                    declarations += fmt::format("{} {} = 0;\n", rings_[ring].type, name(ring, age, cell));
                    if (age > 0)
                        step += fmt::format("{} = {};\n", name(ring, age, cell), name(ring, age - 1, cell));
                }
            }
        }
        const auto [first, last] = std::ranges::minmax_element(rings_, {}, &Ring::lag);
        return fmt::format(
            "{}#pragma unroll 1\nfor (int front = corner2 + {}; front < start2 + (int)owned2 + {}; ++front) "
            "{{\n{}}}\n",
            declarations, first->lag, last->lag + 1, step);
    }

private:
    std::string name(std::size_t ring, std::int64_t age, const Point& cell) {
        rings_[ring].planes = std::max(rings_[ring].planes, age + 1);
        return fmt::format("r{}_{}_{}_{}", ring, age, cell[1], cell[0]);
    }

    /// Code for the plane that is this far behind the front.
    static std::string at_lag(std::int64_t lag, const PatchWriter& patch, const std::string& last) {
        return fmt::format("{{\nint x2 = front - ({}), own2 = x2 - start2;\n{}{}{}}}\n", lag,
                           patch.out.before_loop, patch.out.in_loop, last);
    }

    Value neighbour(PatchWriter& patch, const Stage& stage, int field, const Point& cell,
                    const Point& offset) {
        const int ring = stage.inputs[field];
        const Neighbour found = patch.find_neighbour(cell, {offset[0], offset[1], 0});
        const std::string held = name(ring, pipeline_.age(stage, field, offset), found.within),
                          &type = plan_.type(field);
        if (found.item.empty()) return {held, false};
        const auto [slot, is_new] = slot_of_.emplace(held, slots_[type]);
        if (is_new) shares_ += fmt::format("shared_{}[{}][item] = {};\n", type, slots_[type]++, held);
        return patch.out.let(type, fmt::format("shared_{}[{}][{}]", type, slot->second, found.item), false);
    }

    Value table_element(PatchWriter& patch, const Stage& stage, int table, const Linear& index,
                        const Point& cell) {
        // The cache serves a table that lacks a dimension.
        if (std::ranges::count(index.factors, 0) > 0) return {patch.load_table(table, index, cell)};
        const auto [ring, is_new] =
            ring_of_table_.emplace(std::tuple(table, index.constant, index.factors), rings_.size());
        if (is_new) {
            rings_.push_back(
                {plan_.inputs.tables[table].type, stage.lag - 1,
                 [=](PatchWriter& loader, const Point& at) { return loader.load_table(table, index, at); }});
        }
        return {name(ring->second, stage.lag - rings_[ring->second].lag, cell)};
    }

    std::string run_stage(std::size_t position) {
        const Stage& stage = pipeline_.stages[position];
        PatchWriter patch(plan_, false);
        patch.out.before_loop =
            fmt::format("int cycle = first_cycle + {};\n", position / plan_.gathers.size());
        std::string results;
        for (const Point& cell : plan_.cells) {
            const Cell where{
                {},
                [&](int field, const Point& offset) { return neighbour(patch, stage, field, cell, offset); },
                [&](int table, const Linear& index) {
                    return table_element(patch, stage, table, index, cell);
                }};
            for (const auto& [field, value] : patch.run_cell(position % plan_.gathers.size(), cell, where))
                results += fmt::format("{} = {};\n", name(stage.outputs.at(field), 0, cell), value);
        }
        return at_lag(stage.lag, patch, results);
    }

    /// Each field is stored straight after the last stage that writes it.
    void store_results(std::vector<std::string>& stages) {
        for (int field = 0; field < std::ssize(plan_.flow.fields); ++field) {
            std::size_t position = stages.size() - 1;
            while (position > 0 && !pipeline_.stages[position].outputs.contains(field)) --position;
            const std::map<int, int>& outputs = pipeline_.stages[position].outputs;
            const int ring = outputs.contains(field) ? outputs.at(field) : field;
            const std::int64_t age = rings_[ring].load ? 1 : 0;
            PatchWriter patch(plan_, false);
            const std::string stores =
                patch.store_field(field, [&](const Point& cell) { return name(ring, age, cell); });
            stages[position] += at_lag(rings_[ring].lag + age, patch, stores);
        }
    }

    std::string load(std::size_t ring) {
        if (!rings_[ring].load || rings_[ring].planes == 0) return "";
        PatchWriter patch(plan_, false);
        std::string loads;
        for (const Point& cell : plan_.cells)
            loads += fmt::format("{} = {};\n", name(ring, 0, cell), rings_[ring].load(patch, cell));
        return at_lag(rings_[ring].lag, patch, loads);
    }

    const TilePlan& plan_;
    Slots& slots_;
    Pipeline pipeline_;
    std::vector<Ring> rings_;  ///< Those of the versions, and then those of tables.
    std::map<std::tuple<int, std::int64_t, Point>, std::size_t> ring_of_table_;
    std::map<std::string, std::int64_t> slot_of_;  ///< By variable.
    std::string shares_;
};

}  // namespace

std::string write_march(const TilePlan& plan, Slots& slots) {
    return MarchWriter(plan, slots).write();
}

}  // namespace clary::runtime::fusion
