#include "runtime/queue/loop.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "runtime/queue/entry_point.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

/// An integer as 64 bits, and a float as its own bits.
std::uint64_t input_word(const PreparedLaunch& launch, const manifest::Node& node) {
    if (node.op == manifest::NodeOp::Number) return launch.stencil_steps[node.value];
    const ArgumentKey& key = launch.arguments[node.value].key;
    const std::size_t spare = 64 - 8 * std::clamp<std::size_t>(key.size, 1, 8);
    const std::uint64_t high = key.words[0] << spare;
    const bool is_signed = node.scalar >= manifest::Scalar::Int8 && node.scalar <= manifest::Scalar::Int64;
    return is_signed ? static_cast<std::int64_t>(high) >> spare : high >> spare;
}

/// The integer inputs that an index or a boundary test may follow from.
std::vector<int> structural_inputs(const std::vector<manifest::Node>& nodes) {
    std::vector<bool> is_used(nodes.size());
    for (const manifest::Node& node : nodes) {
        if (node.op == manifest::NodeOp::Opaque) continue;
        for (const int operand : node.operands) is_used[operand] = true;
    }
    std::vector<int> inputs;
    for (int node = 0; node < std::ssize(nodes); ++node) {
        if (is_used[node] && fusion::is_input(nodes[node]) && fusion::is_integer(nodes[node].scalar))
            inputs.push_back(node);
    }
    return inputs;
}

std::int64_t window_unit(const PreparedLaunch& launch) {
    const manifest::Window& window = launch.entry->variant().window;
    return window.axis < 0 ? 1 : std::max<std::int64_t>(launch.steps[window.unit], 1);
}

bool has_same_memory(const PreparedLaunch& a, const PreparedLaunch& b) {
    if (a.entry != b.entry || a.grid != b.grid || window_unit(a) != window_unit(b)) return false;
    const auto differs = [&](manifest::StepIndex step) {
        return a.stencil_steps[step] != b.stencil_steps[step];
    };
    const std::vector<manifest::ViewSteps>& views = a.entry->kernel().stencil.views;
    for (std::size_t index = 0; index < views.size(); ++index) {
        if (a.arguments[index].access != b.arguments[index].access) return false;
        for (std::size_t axis = 0; axis < views[index].extents.size(); ++axis) {
            if (differs(views[index].extents[axis]) || differs(views[index].strides[axis])) return false;
        }
    }
    return true;
}

fusion::View view_of(const PreparedLaunch& launch, std::size_t parameter,
                     const std::vector<cl_mem>& buffers) {
    const Access& access = launch.arguments[parameter].access;
    if (access.allocation == nullptr) return {};
    const manifest::ViewSteps& steps = launch.entry->kernel().stencil.views[parameter];
    fusion::View view{static_cast<int>(std::ranges::find(buffers, access.memory()) - buffers.begin()),
                      static_cast<std::int64_t>(access.allocation->size), launch.stencil_steps[steps.offset]};
    for (const manifest::StepIndex step : steps.extents) view.extents.push_back(launch.stencil_steps[step]);
    for (const manifest::StepIndex step : steps.strides) view.strides.push_back(launch.stencil_steps[step]);
    return view;
}

}  // namespace

std::uint64_t signature_of(const PreparedLaunch& launch) {
    std::uint64_t hash = reinterpret_cast<std::uintptr_t>(launch.entry.get());
    const auto mix = [&](std::uint64_t word) { hash = (hash ^ word ^ (hash >> 29)) * 0x9E3779B97F4A7C15; };
    for (const std::int64_t side : launch.grid.along) mix(side);
    for (const KernelArgument& argument : launch.arguments) {
        if (argument.access.allocation == nullptr) continue;
        mix(argument.access.allocation->serial);
        mix(argument.access.bytes.begin);
    }
    return hash;
}

void append_inputs(const PreparedLaunch& launch, std::vector<std::uint64_t>& words) {
    for (const manifest::Node* node : launch.entry->stencil_inputs())
        words.push_back(input_word(launch, *node));
}

void add_buffers(const PreparedLaunch& launch, std::vector<cl_mem>& buffers) {
    for (const KernelArgument& argument : launch.arguments) {
        if (argument.access.allocation != nullptr &&
            std::ranges::count(buffers, argument.access.memory()) == 0)
            buffers.push_back(argument.access.memory());
    }
}

std::size_t LoopFinder::add(std::uint64_t signature) {
    std::size_t found = 0;
    for (std::size_t length = std::min(count_, longest); length > 0; --length) {
        const std::size_t before = length == count_ ? 0 : repeats_[length];
        repeats_[length] = latest_[(count_ - length) % longest] == signature ? before + 1 : 0;
        if (repeats_[length] >= std::max(length, fusion::limits::fewest_repeats)) found = length;
    }
    latest_[count_++ % longest] = signature;
    return found;
}

std::vector<std::uint64_t> LoopFinder::latest(std::size_t count) const {
    std::vector<std::uint64_t> signatures;
    for (; count > 0; --count) signatures.push_back(latest_[(count_ - count) % longest]);
    return signatures;
}

Loop::Loop(const std::vector<std::uint64_t>& signatures) : position_(signatures.size() - 1) {
    for (const std::uint64_t signature : signatures) members_.push_back({signature});
}

Loop::Fit Loop::follow(const PreparedLaunch& launch, std::uint64_t signature) {
    for (std::size_t ahead = 1; ahead <= length(); ++ahead) {
        const std::size_t position = (position_ + ahead) % length();
        Member& member = members_[position];
        if (member.signature != signature || (member.first.entry && !has_same_memory(member.first, launch)))
            continue;
        const auto input = [&](const manifest::Node& node) {
            return static_cast<std::int64_t>(input_word(launch, node));
        };
        const bool is_new = learn(member, launch);
        if (is_new) member.checks.emplace(describe(member), input);
        if (member.checks && !member.checks->are_passed_by(input)) return Fit::None;
        position_ = position;
        if (is_new || (ahead > 1 && !is_settled())) {
            unchanged_ = 0;
            return Fit::Changed;
        }
        ++unchanged_;
        return ahead > 1 ? Fit::Jumped : Fit::Next;
    }
    return Fit::None;
}

bool Loop::learn(Member& member, const PreparedLaunch& launch) {
    const std::vector<manifest::Node>& nodes = launch.entry->kernel().stencil.nodes;
    if (member.first.entry) {
        return std::erase_if(member.steady, [&](const SteadyInput& input) {
                   return input_word(launch, nodes[input.node]) != input.value;
               }) > 0;
    }
    member.first = launch;
    for (const int node : structural_inputs(nodes))
        member.steady.push_back({node, input_word(launch, nodes[node])});
    // Wherever a loop is first noticed, it starts with the same kernel, so that it has one entry in the
    // cache.
    const auto rank = [](const Member& each) {
        const PreparedLaunch& first = each.first;
        return std::tuple(!first.entry, -fusion::volume_of(first.grid.along),
                          first.entry ? std::string_view(first.entry->kernel().name) : "");
    };
    start_ = std::ranges::min_element(members_, {}, rank) - members_.begin();
    return true;
}

bool Loop::uses(cl_mem memory) const {
    return std::ranges::any_of(members_, [&](const Member& member) {
        return std::ranges::any_of(member.first.arguments, [&](const KernelArgument& argument) {
            return argument.access.allocation != nullptr && argument.access.memory() == memory;
        });
    });
}

fusion::CycleLaunch Loop::describe(const Member& member) {
    const PreparedLaunch& launch = member.first;
    const EntryPoint& entry = *launch.entry;
    fusion::CycleLaunch described{.kernel = entry.shared_kernel(),
                                  .may_fault = entry.may_fault(),
                                  .window_axis = entry.variant().window.axis,
                                  .window_unit = window_unit(launch)};
    std::copy_n(launch.grid.along.begin(), launch.grid.rank, described.grid.begin());
    described.steady.resize(described.nodes().size());
    for (const auto& [node, value] : member.steady) described.steady[node] = static_cast<std::int64_t>(value);
    return described;
}

fusion::Cycle Loop::cycle() const {
    fusion::Cycle cycle;
    std::vector<cl_mem> buffers;
    for (std::size_t index = 0; index < length(); ++index) {
        const Member& member = members_[(start_ + index) % length()];
        fusion::CycleLaunch& described = cycle.emplace_back(describe(member));
        if (member.checks) described.tested_checks = member.checks->checks();
        add_buffers(member.first, buffers);
        for (std::size_t parameter = 0; parameter < member.first.arguments.size(); ++parameter)
            described.views.push_back(view_of(member.first, parameter, buffers));
    }
    return cycle;
}

std::string Loop::key() const {
    std::string text;
    const auto add = [&](std::int64_t number) { text += std::to_string(number) + ' '; };
    std::size_t position = start_;
    for (const fusion::CycleLaunch& launch : cycle()) {
        const Member& member = members_[position++ % length()];
        text += member.first.entry->stencil_digest();
        std::ranges::for_each(launch.grid, add);
        add(launch.window_unit);
        std::ranges::for_each(launch.tested_checks, add);
        for (const fusion::View& view : launch.views) {
            text += fmt::format("[{} {} {} ", view.buffer, view.buffer_bytes, view.offset);
            std::ranges::for_each(view.extents, add);
            std::ranges::for_each(view.strides, add);
        }
        for (const auto& [node, value] : member.steady) text += fmt::format(";{}={}", node, value);
    }
    return digest(text);
}

}  // namespace clary::runtime
